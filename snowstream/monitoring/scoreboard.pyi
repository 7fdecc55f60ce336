from collections import Counter, deque
from collections.abc import Iterable
from typing import Any, TypeAlias

from snowstream.monitoring.tally import Tally

# The example's identity, its label, the label predicted, the confidence, and the label's time.
Outcome: TypeAlias = tuple[int, str, str | None, float, int]

MAX_RECENT_OUTCOMES: int

class Scoreboard:
    examples: int
    learned: int
    scored: int
    mistakes: int
    abstentions: int
    confidence_sum: float
    events: Counter[str]
    rejected: Counter[str]
    late_labels: Counter[str]
    recent: deque[Outcome]
    # Mistakes only: by the true label, and then by the one predicted.
    confusions: dict[str, dict[str | None, int]]
    def __init__(self, learner_names: Iterable[str] = ()) -> None: ...
    def score(self, actual: str, predicted: str | None, confidence: float, time: int) -> int: ...
    # Time (0 for a file), examples scored so far, and mistakes so far.
    def timeline(self) -> list[tuple[int, int, int]]: ...
    def tally(self) -> Tally: ...
    def dump(self) -> dict[str, Any]: ...
    def restore(self, state: dict[str, Any]) -> None: ...
