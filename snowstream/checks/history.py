"""What a model has met so far, which the newest messages alone do not show."""

import operator
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import reduce

from snowstream.messages.targets import UNNAMED, Target
from snowstream.model.model import Model
from snowstream.model.settings import ModelSettings
from snowstream.model.tally import Tally


@dataclass(frozen=True)
class History:
    """A copy of one target's counts over all its shards, which another thread may read."""

    settings: ModelSettings
    name: str = UNNAMED
    tally: Tally = field(default_factory=Tally)
    labels: Counter[str] = field(default_factory=Counter)
    """Each label that the network knows, and how often it was scored."""
    pending: Counter[str] = field(default_factory=Counter)
    learned: int = 0
    """Since the model's birth, even where `tally` is that of a stretch."""

    @staticmethod
    def each(models: Sequence[Model]) -> list["History"]:
        return [
            reduce(operator.add, (_of_shard(model, name) for model in models))
            for name in models[0].settings.all_targets
        ]

    @property
    def target(self) -> Target:
        return self.settings.all_targets[self.name]

    def __add__(self, other: "History") -> "History":
        labels = {x: self.labels[x] + other.labels[x] for x in [*self.labels, *other.labels]}
        return History(
            self.settings,
            self.name,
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


def _of_shard(model: Model, name: str) -> History:
    joiner = model.fold.joiner(name)
    head, tally = joiner.head, joiner.head.scoreboard.tally()
    labels = Counter({label: tally.label_scored[label] for label in head.labels})
    pending = joiner.pending.counts()
    return History(model.settings, name, tally, labels, pending, head.network.learned)
