from collections.abc import Iterator

from snowstream.learner.breakdown import Breakdown
from snowstream.learner.example import Example
from snowstream.learner.gate import FieldGate
from snowstream.learner.inspection import StrongFeature
from snowstream.learner.settings import NetworkSettings

class NumberPrediction:
    value: float  # All three are NaN before the first label.
    low: float
    high: float
    def guess(self) -> bytes:
        """What waits with the example for a late label."""

class Regressor:
    """Where they have no docstring, its members are as Core's."""

    settings: NetworkSettings
    learner_names: list[str]
    learned: int
    link_count: int
    feature_count: int
    is_first_round: bool
    def __init__(self, settings: NetworkSettings) -> None: ...
    def predict(self, example: Example) -> NumberPrediction: ...
    def learn(
        self, example: Example, truth: float, weight: float = 1, served: bytes | None = None
    ) -> None:
        """Raises ValueError for a label beyond settings.MAX_QUANTITY, or NaN."""

    def explain(self, example: Example) -> Breakdown | None:
        """None before the first label."""

    def strongest_features(self, count: int) -> dict[str, list[StrongFeature]]:
        """Those that raise the number most, under "higher", and those that lower it, "lower"."""

    def known_feature_count(self, example: Example) -> int: ...
    def vote_weights(self) -> dict[str, float]: ...
    def field_gates(self) -> list[FieldGate]: ...
    def digest(self) -> str: ...
    def dump(self) -> Iterator[bytes | memoryview]: ...
    @staticmethod
    def load(settings: NetworkSettings, state: bytes | memoryview) -> Regressor: ...
