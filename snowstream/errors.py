"""Failures that users should meet as a message, never as a traceback."""

# Each has a series from the start, since Prometheus sees no increase in a series' first value.
REJECT_KINDS = (
    *("empty", "bad_json", "bad_msgpack", "bad_utf8", "schema_registry", "not_a_map"),
    *("unknown_schema", "bad_schema", "bad_avro", "bad_protobuf", "bad_envelope"),
    *("bad_key", "duplicate_key", "bad_value", "bad_vector"),
    *("bad_id", "bad_label", "bad_candidates", "bad_strengths", "bad_weight"),
    *("missing_id", "missing_label"),
    *("too_large", "too_deep", "too_many_values", "too_many_fields", "too_many_features"),
    *("path_too_long", "max_labels", "unknown_label"),
)


class SnowstreamError(Exception):
    """An expected failure. Its text says where, what was expected and what to do."""

    exit_status = 1

    def __reduce__(self) -> tuple[object, ...]:
        # By default pickle and copy call __init__ with the text, which a subclass may not take.
        return type(self).__new__, (type(self), *self.args), vars(self)


class UsageError(SnowstreamError):
    """The user's call, config or file is wrong."""

    exit_status = 2


class Rejected(UsageError, ValueError):
    """A message that cannot be used, and that has changed nothing.

    `kind` is one of REJECT_KINDS, fit for a metric's label or a log. The text may quote the
    message, so it goes only where the message itself may go.
    """

    def __init__(self, kind: str, explanation: str) -> None:
        super().__init__(explanation)
        self.kind = kind

    def of_target(self, name: str) -> "Rejected":
        """The same, saying which of several targets it is about. The only one has no name."""
        return Rejected(self.kind, f"target {name}: {self}") if name else self


class RejectedRow(Rejected):
    """A row that cannot be used, and whose whole batch has changed nothing. `row` counts from 0."""

    def __init__(self, kind: str, explanation: str, row: int) -> None:
        super().__init__(kind, f"Row {row}, counting from 0: {explanation}")
        self.row = row


class LeakWarning(UserWarning):
    """A field that a `Network` learns from seems to be the target itself."""
