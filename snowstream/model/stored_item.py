"""One item of `Pending`, as a snapshot holds it."""

from typing import NamedTuple

from snowstream.messages.targets import Truth


class StoredItem(NamedTuple):
    """pending.pxd says what each field means."""

    kind: int
    since: int
    id: int
    key: int
    topic: int = 0
    identity: int = 0
    weight: float = 1
    step: int = 0
    is_sampled: bool = False
    takes_no_default: bool = False
    guess: bytes = b""
    label: Truth | None = None
    content: bytes = b""
