from typing import TypedDict, type_check_only

from snowstream.learner.example import Example
from snowstream.messages.targets import Truth

@type_check_only
class FieldContents(TypedDict):
    path: str
    keys: list[int]
    number: float | None
    strengths: list[float]
    vector: list[float]

class Message(Example):
    id: str | None
    label: Truth | None
    """The first target's."""
    labels: list[Truth | None]
    has_label: bool
    has_id: bool
    is_json: bool
    is_bare_label: bool
    is_excluded: bool
    has_weight: bool
    weight: float
    def feature_names(self) -> dict[str, list[str]]: ...
    def contents(self) -> list[FieldContents]: ...
