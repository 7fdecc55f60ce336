from collections.abc import Mapping, Sequence
from typing import TypedDict, type_check_only

from snowstream.learner.vote import Prediction

@type_check_only
class Decision(TypedDict):
    label: int
    """An index into the labels, or -1 for no prediction."""
    confidence: float

class DecisionRule:
    min_confidence: float
    thresholds: dict[str, float]
    def __init__(
        self, min_confidence: float = 0, thresholds: Mapping[str, float] | None = None
    ) -> None: ...
    def decide(self, prediction: Prediction, labels: list[str]) -> Decision: ...
    def cautions(self, labels: Sequence[str]) -> list[str]: ...
