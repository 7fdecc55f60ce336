"""How a replica that does not serve keeps up with the journal, and knows how far behind it is."""

from snowstream.journal.exchange import Exchange
from snowstream.journal.follower import Follower
from snowstream.journal.pipeline import Pipeline
from snowstream.model.model import Model

NEVER = float("-inf")


class CatchUp:
    """A follower that chases the journal's end, one sighting of that end after another."""

    def __init__(
        self, pipeline: Pipeline, exchange: Exchange, model: Model, level_at: float = NEVER
    ) -> None:
        self._pipeline, self._exchange, self.model = pipeline, exchange, model
        self.level_at = level_at
        """The model has all that was in the journal at this time, by the monotonic clock."""
        self._follower: Follower | None = None
        self._goal: tuple[int, float] | None = None

    @property
    def follower(self) -> Follower:
        """It is opened when first needed, since that asks the broker."""
        self._follower = self._follower or Follower(self._pipeline, self._exchange, self.model)
        return self._follower

    @property
    def seconds_behind(self) -> float:
        return self._pipeline.clock.monotonic() - self.level_at

    @property
    def awaits_lessons(self) -> bool:
        return self._follower is not None and self._follower.awaited is not None

    def has_reached(self, journal_end: int) -> bool:
        return self._follower is not None and self._follower.position >= journal_end

    def step(self, journal_end: int, seen_at: float, wait: float) -> bool:
        """Fold a little, and return whether there was anything to fold."""
        self._goal = self._goal or (journal_end, seen_at)
        had_work = self.follower.step(wait)
        if self.has_reached(self._goal[0]):
            self.level_at, self._goal = max(self.level_at, self._goal[1]), None
            self.follower.check_namesake()
        return had_work

    def close(self) -> None:
        """The next step goes on from the model's position, with new readers."""
        follower, self._follower, self._goal = self._follower, None, None
        if follower:
            follower.close()
