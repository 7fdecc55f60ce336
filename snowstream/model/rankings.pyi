from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

# The lower edge of each bin, rising from 0.
EDGES: tuple[float, ...]
GUESSED_LABEL_COUNT: int

class Ranking(NamedTuple):
    positives: Mapping[int, int]
    """By bin: the examples that had the label."""
    negatives: Mapping[int, int]
    probability_sum: float

class Rankings:
    def record(
        self, actual: str, labels: Sequence[str | None], probabilities: Sequence[float]
    ) -> None: ...
    def by_label(self) -> dict[str, Ranking]: ...
    def relabel(self, mapping: dict[str, str | None]) -> None: ...
    def dump(self) -> dict[str, Any]: ...
    def restore(self, state: dict[str, Any]) -> None: ...
