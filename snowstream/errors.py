"""Failures that users should meet as a message, never as a traceback."""


class SnowstreamError(Exception):
    """An expected failure. Its text says where, what was expected and what to do."""

    exit_status = 1


class UsageError(SnowstreamError):
    """The user's call, config or file is wrong."""

    exit_status = 2


class Rejected(UsageError, ValueError):
    """A message that cannot be used, and that has changed nothing.

    `kind` is one of a few fixed words, fit for a metric's label or a log. The text may quote the
    message, so it goes only where the message itself may go.
    """

    def __init__(self, kind: str, explanation: str) -> None:
        super().__init__(explanation)
        self.kind = kind
