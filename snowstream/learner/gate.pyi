from typing import NamedTuple

class FieldGate(NamedTuple):
    path: str
    z: float
    is_open: bool  # When the field was last learned from.
