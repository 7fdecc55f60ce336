"""What a model has met so far, which the newest messages alone do not show."""

import operator
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import reduce

from snowstream.model.model import Model
from snowstream.model.settings import ModelSettings
from snowstream.model.tally import Tally


@dataclass(frozen=True)
class History:
    """A copy of a model's counts over all its shards, which another thread may read."""

    settings: ModelSettings
    tally: Tally = field(default_factory=Tally)
    labels: Counter[str] = field(default_factory=Counter)
    """Each label that the network knows, and how often it was scored."""
    pending: Counter[str] = field(default_factory=Counter)
    learned: int = 0
    """Since the model's birth, even where `tally` is that of a stretch."""

    @staticmethod
    def of(models: Sequence[Model]) -> "History":
        return reduce(operator.add, map(_of_shard, models))

    def __add__(self, other: "History") -> "History":
        labels = {x: self.labels[x] + other.labels[x] for x in [*self.labels, *other.labels]}
        return History(
            self.settings,
            self.tally + other.tally,
            Counter(labels),
            self.pending + other.pending,
            self.learned + other.learned,
        )

    @property
    def records(self) -> int:
        """Grows with the input: examples, rejects and late labels."""
        tally = self.tally
        late = tally.late_labels.total() + self.pending["early"]
        return tally.totals["examples"] + tally.rejected.total() + late


def _of_shard(model: Model) -> History:
    fold, tally = model.fold, model.fold.scoreboard.tally()
    labels = Counter({label: tally.label_scored[label] for label in fold.core.labels})
    return History(fold.settings, tally, labels, fold.pending.counts(), fold.core.learned)
