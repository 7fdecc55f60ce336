from collections.abc import Iterable
from typing import Any, NamedTuple

class Outcome(NamedTuple):
    identity: int
    actual: Any
    """A class, tags or a number."""
    predicted: Any
    """A class or None, tags, or a number with its interval's ends."""
    confidence: float
    time: int
    """The label's."""
    runners_up: tuple[str, ...] = ()
    """The next likeliest labels. Empty in what release 0.1.0 stored."""
    probabilities: tuple[float, ...] = ()
    """Theirs."""

class RecentOutcomes:
    def restore(self, outcomes: Iterable[Outcome]) -> None: ...
    def rename(self, names: dict[str, str]) -> None: ...
    def in_order(self) -> list[Outcome]:
        """Oldest first."""
