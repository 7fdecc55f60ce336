"""What scoreboards say of a model, added up over its shards."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

from snowstream.model.scoreboard import Scoreboard
from snowstream.model.tally import CONFIDENCE_BINS, Tally


class LabelScore(NamedTuple):
    """The precision and recall of one label."""

    label: str
    examples: int
    precision: float | None
    """None if it was never predicted."""
    recall: float


class Confusion(NamedTuple):
    """How many examples of one label were predicted as another."""

    actual: str
    predicted: str
    examples: int


class Stretch(NamedTuple):
    """Consecutive scored examples."""

    time: int
    """The time of the last example; 0 in a file."""
    scored: int
    mistakes: int


class Cutoff(NamedTuple):
    """What a value of `output.min_confidence` would have given."""

    min_confidence: float
    answered: float
    accuracy: float | None
    """The accuracy of the answers given; None without any."""


@dataclass(frozen=True)
class Scores:
    """A model's counts, confusions and accuracy over time, summed over its shards."""

    tally: Tally
    confusions: list[Confusion]
    """The commonest first."""
    stretches: list[Stretch]

    @staticmethod
    def of(boards: Sequence[Scoreboard]) -> "Scores":
        pairs: Counter[tuple[str, str]] = Counter()
        stretches = []
        for board in boards:
            for actual, row in board.confusions.items():
                pairs.update({(actual, other): n for other, n in row.items() if other is not None})
            stretches += [
                Stretch(time, scored - before[1], mistakes - before[2])
                for before, (time, scored, mistakes) in pairwise([(0, 0, 0), *board.timeline()])
            ]
        if len(boards) > 1:
            stretches.sort(key=lambda stretch: stretch.time)
        confusions = [Confusion(*pair, count) for pair, count in pairs.most_common()]
        return Scores(sum((board.tally() for board in boards), Tally()), confusions, stretches)

    @cached_property
    def labels(self) -> list[LabelScore]:
        """The commonest first."""
        wrongly_given: Counter[str] = Counter()
        for confusion in self.confusions:
            wrongly_given[confusion.predicted] += confusion.examples
        scores = []
        for label, examples in self.tally.label_scored.most_common():
            right = examples - self.tally.label_mistakes[label]
            given = right + wrongly_given[label]
            precision = right / given if given else None
            scores.append(LabelScore(label, examples, precision, right / examples))
        return scores

    @property
    def commonest_share(self) -> float:
        """The accuracy of always answering the commonest label."""
        return self.labels[0].examples / self.tally.totals["scored"] if self.labels else 0.0

    @property
    def mean_recall(self) -> float:
        """Every label counts alike, however rare."""
        return sum(score.recall for score in self.labels) / max(len(self.labels), 1)

    def learner_accuracies(self) -> dict[str, float]:
        tally = self.tally
        return {
            name: 1 - tally.learner_mistakes[name] / n for name, n in tally.learner_scored.items()
        }

    def cutoff(self, percent: int) -> Cutoff:
        bins = range(percent * CONFIDENCE_BINS // 100, CONFIDENCE_BINS)
        answered = sum(self.tally.scored_by_bin[index] for index in bins)
        right = sum(self.tally.right_by_bin[index] for index in bins)
        share = answered / max(self.tally.totals["scored"], 1)
        return Cutoff(percent / 100, share, right / answered if answered else None)

    def windows(self, count: int) -> list[Stretch]:
        """The stream in at most `count` stretches of about equal length."""
        total, passed = self.tally.totals["scored"], 0
        merged: dict[int, Stretch] = {}
        for time, scored, mistakes in self.stretches:
            passed += scored
            place = (passed - 1) * count // total
            before = merged.get(place, Stretch(0, 0, 0))
            merged[place] = Stretch(time, before.scored + scored, before.mistakes + mistakes)
        return list(merged.values())


Models = Mapping[str, Scores]
