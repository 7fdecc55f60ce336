"""What scoreboards say of a model, added up over its shards."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple

from snowstream.model.scoreboard import Scoreboard
from snowstream.model.tally import CONFIDENCE_BINS, OTHER_LABELS, Tally
from snowstream.reports.curves import Curve, curves_of

# A label is rare if the commonest has this many times its examples.
RARE_FACTOR = 5
# More rare labels than this are a long tail, which leads only where one label swamps the rest.
MAX_RARE_LABELS = 3
SWAMPING_SHARE = 0.8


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
    curves: dict[str, Curve]
    unpredicted: Counter[str]
    """By the true label, the scored examples that had no prediction. They count as mistakes."""

    @staticmethod
    def of(boards: Sequence[Scoreboard]) -> "Scores":
        pairs: Counter[tuple[str, str]] = Counter()
        unpredicted: Counter[str] = Counter()
        stretches = []
        for board in boards:
            for actual, row in board.confusions.items():
                unpredicted[actual] += row.get(None, 0)
                pairs.update({(actual, other): n for other, n in row.items() if other is not None})
            stretches += [
                Stretch(time, scored - before[1], mistakes - before[2])
                for before, (time, scored, mistakes) in pairwise([(0, 0, 0), *board.timeline()])
            ]
        if len(boards) > 1:
            stretches.sort(key=lambda stretch: stretch.time)
        confusions = [Confusion(*pair, count) for pair, count in pairs.most_common()]
        tally = sum((board.tally() for board in boards), Tally())
        curves = curves_of(board.rankings for board in boards)
        # Where every ranked example had the label, any order of them is perfect.
        curves = {label: curve for label, curve in curves.items() if curve.negatives}
        return Scores(tally, confusions, stretches, curves, +unpredicted)

    def curve(self, label: str) -> Curve:
        """Empty if the label has no ranking."""
        return self.curves.get(label) or Curve()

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
    def commonest_label(self) -> str:
        return next((x.label for x in self.labels if x.label != OTHER_LABELS), OTHER_LABELS)

    @cached_property
    def rare_labels(self) -> list[str]:
        """Those whose figures lead, since accuracy hardly sees them. The commonest first."""
        limit = self.tally.label_scored[self.commonest_label] / RARE_FACTOR
        rare = [
            x.label for x in self.labels if x.examples <= limit and self.curve(x.label).examples
        ]
        if len(rare) > MAX_RARE_LABELS and self.tally.commonest_share < SWAMPING_SHARE:
            return []
        return rare[:MAX_RARE_LABELS]

    @property
    def mean_recall(self) -> float:
        """Every label counts alike, however rare."""
        return sum(score.recall for score in self.labels) / max(len(self.labels), 1)

    def labels_as_json(self) -> list[dict[str, Any]]:
        return [score._asdict() | self.curve(score.label).as_json() for score in self.labels]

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


class ThresholdScore(NamedTuple):
    """What one of `output.thresholds` gave, together with the other output settings."""

    label: str
    threshold: float
    predicted: int
    precision: float | None
    """None if it was never predicted."""
    recall: float | None
    """None if no example had the label."""


Models = Mapping[str, Scores]
