from collections import Counter
from collections.abc import Iterable
from typing import Any

from snowstream.model.outcomes import RecentOutcomes
from snowstream.model.rankings import Rankings
from snowstream.model.tally import Tally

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
    recent: RecentOutcomes
    rankings: Rankings
    # Mistakes only: by the true label, and then by the one predicted.
    confusions: dict[str, dict[str | None, int]]
    def __init__(self, learner_names: Iterable[str] = ()) -> None: ...
    def score(self, actual: str, predicted: str | None, confidence: float, time: int) -> int: ...
    def relabel(self, mapping: dict[str, str | None]) -> None:
        """Renames and merges labels, all at once. Those mapped to None count as "(other)".

        No total changes. Recent outcomes keep the names of the labels that are mapped to None.
        The ranking of a merged label starts afresh.
        """
    # Time (0 for a file), examples scored so far, and mistakes so far; then any sums of its task.
    def timeline(self) -> list[tuple[Any, ...]]: ...
    def tally(self) -> Tally: ...
    def dump(self) -> dict[str, Any]: ...
    def restore(self, state: dict[str, Any]) -> None: ...
