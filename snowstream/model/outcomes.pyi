from typing import NamedTuple

class Outcome(NamedTuple):
    identity: int
    actual: str
    predicted: str | None
    confidence: float
    time: int
    """The label's."""

class RecentOutcomes:
    def rename(self, names: dict[str, str]) -> None: ...
    def in_order(self) -> list[Outcome]:
        """Oldest first."""
