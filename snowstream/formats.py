"""What all stored formats share: a version, and the refusal of a newer one."""

from snowstream.errors import UsageError


class TooNew(UsageError):
    """A later release wrote something that this one needs and cannot read."""

    def __init__(self, subject: object, has: str) -> None:
        super().__init__(f"{subject} has {has}. Upgrade snowstream to the release that wrote it.")


def check_version(subject: object, kind: str, version: int, newest_known: int) -> None:
    if version > newest_known:
        raise TooNew(subject, f"{kind} {version}, and this snowstream reads up to {newest_known}")
