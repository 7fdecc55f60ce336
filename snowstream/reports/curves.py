"""One label's precision and recall at every threshold, from a scoreboard's histograms."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

from snowstream.model.outcomes import Outcome
from snowstream.model.rankings import EDGES, Rankings

TARGET_PRECISIONS = (0.5, 0.8, 0.9)


class OperatingPoint(NamedTuple):
    """What answering a label from one probability up would have given."""

    threshold: float
    precision: float
    recall: float

    @property
    def f1(self) -> float:
        return 2 * self.precision * self.recall / (self.precision + self.recall)


@dataclass(frozen=True)
class Curve:
    """A label's precision-recall curve. Curves of separate examples add up."""

    positives: Counter[int] = field(default_factory=Counter)
    """The examples that had the label, by the bin of the probability that it was given."""
    negatives: Counter[int] = field(default_factory=Counter)
    probability_sum: float = 0

    def __add__(self, other: "Curve") -> "Curve":
        return Curve(
            self.positives + other.positives,
            self.negatives + other.negatives,
            self.probability_sum + other.probability_sum,
        )

    def __sub__(self, other: "Curve") -> "Curve":
        return Curve(
            self.positives - other.positives,
            self.negatives - other.negatives,
            self.probability_sum - other.probability_sum,
        )

    @cached_property
    def examples(self) -> int:
        """Those that had the label."""
        return self.positives.total()

    @property
    def chance(self) -> float:
        """The average precision of a random order, which is the label's share."""
        return self.examples / max(self.examples + self.negatives.total(), 1)

    @cached_property
    def average_precision(self) -> float | None:
        """The mean, over the label's examples, of the precision down to each. None without any."""
        total = 0.0
        for index, right, given in self._running_counts():
            hits, size = self.positives[index], self.positives[index] + self.negatives.get(index, 0)
            if index:
                # The order within a bin is unknown, so its examples count as at its middle.
                total += hits * (right - (hits - 1) / 2) / (given - (size - 1) / 2)
            else:
                total += hits * right / given  # These are true ties.
        return total / self.examples if self.examples else None

    @cached_property
    def points(self) -> list[OperatingPoint]:
        """The highest threshold first."""
        return [
            OperatingPoint(EDGES[index], right / given, right / self.examples)
            for index, right, given in self._running_counts()
            if index
        ]

    def at_precision(self, precision: float) -> OperatingPoint | None:
        """The most recall with that precision or more. None if no threshold gives it."""
        return next((x for x in reversed(self.points) if x.precision >= precision), None)

    @property
    def best_point(self) -> OperatingPoint | None:
        """By F1."""
        return max(self.points, key=lambda point: point.f1, default=None)

    def as_json(self) -> dict[str, Any]:
        if not self.examples:
            unknown = dict.fromkeys(["average_precision", "at_precision", "probability_sum"])
            return unknown | {"ranked_examples": 0}
        points = {target: self.at_precision(target) for target in TARGET_PRECISIONS}
        return {
            "average_precision": self.average_precision,
            "at_precision": {f"{target:g}": x and x._asdict() for target, x in points.items()},
            "probability_sum": self.probability_sum,
            "ranked_examples": self.examples,
        }

    def _running_counts(self) -> Iterator[tuple[int, int, int]]:
        """From the top down, each bin that has a positive, with the positives and all so far."""
        right = given = 0
        for index in sorted(self.positives.keys() | self.negatives.keys(), reverse=True):
            given += self.negatives.get(index, 0)
            if hits := self.positives.get(index):
                right, given = right + hits, given + hits
                yield index, right, given


def curves_of(shards: Iterable[Rankings]) -> dict[str, Curve]:
    curves: dict[str, Curve] = {}
    for rankings in shards:
        for label, (positives, negatives, total) in rankings.by_label().items():
            curve = Curve(Counter(positives), Counter(negatives), total)
            curves[label] = curves[label] + curve if label in curves else curve
    return curves


def record_outcomes(rankings: Rankings, outcomes: Iterable[Outcome]) -> Rankings:
    for x in outcomes:
        rankings.record(x.actual, (x.predicted, *x.runners_up), (x.confidence, *x.probabilities))
    return rankings
