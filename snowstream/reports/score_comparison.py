"""Models of tags or of a number, on the same examples."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from snowstream.checks.measures import BLOCKS, paired_scores, sums_of
from snowstream.messages.targets import Task
from snowstream.model.outcomes import Outcome
from snowstream.model.tally import Tally
from snowstream.reports.comparison import describe_stretch, shared_outcomes
from snowstream.reports.measures import MEASURES
from snowstream.reports.numbers import percent, quantity
from snowstream.reports.paired import SIGNIFICANCE, z_test
from snowstream.reports.scores import Scores, Stretch
from snowstream.reports.tables import Table
from snowstream.times import format_millis

# The jackknife's estimate of the noise has that of Student's t.
WIDENING = math.sqrt((BLOCKS - 1) / (BLOCKS - 3))

# By task: the JSON keys of its score, and of the share of examples that were no mistakes.
_KEYS = {"tags": ("micro_f1", "accuracy"), "number": ("mean_absolute_error", "coverage")}


class ScoreDifference(NamedTuple):
    """A gain in micro-F1, or a fall in the error: positive where `model` is better."""

    model: str
    baseline: str
    difference: float
    low: float | None
    high: float | None
    """Both are None with too few examples."""
    p_value: float

    @property
    def is_significant(self) -> bool:
        return self.p_value < SIGNIFICANCE

    def verdict(self, task: Task) -> str:
        def spell(gain: float) -> str:
            return quantity(gain, 3) if task == "number" else f"{100 * gain:.2f}"

        by = f"{spell(abs(self.difference))}{' points' * (task == 'tags')}"
        said = (
            f"In {MEASURES[task].name}, {self.model} is "
            f"{'better' if self.difference > 0 else 'worse'} than {self.baseline} by {by}"
        )
        if not self.difference:
            return f"In {MEASURES[task].name}, {self.model} and {self.baseline} are level."
        if self.low is None or self.high is None:
            return f"{said}. With under {BLOCKS} examples, that may be noise."
        low, high = sorted(math.copysign(1, self.difference) * x for x in (self.low, self.high))
        noise = "is more than" if self.is_significant else "may be"
        return f"{said} (95% interval {spell(low)} to {spell(high)}). That {noise} noise."


@dataclass(frozen=True)
class ScoreComparison:
    """As `Comparison` is for a class."""

    task: Task
    scores: dict[str, Scores]
    differences: list[ScoreDifference]
    examples: int
    since: str
    until: str
    cautions: Sequence[str] = ()

    @staticmethod
    def of(
        task: Task, outcomes: Mapping[str, Sequence[Outcome]], last: int | None = None
    ) -> "ScoreComparison":
        shared = shared_outcomes(outcomes, last)
        baseline, *others = shared
        differences = [_difference(task, name, baseline, shared) for name in others]
        scores = {name: _scores(task, each) for name, each in shared.items()}
        since, until = (format_millis(shared[baseline][end].time) for end in (0, -1))
        return ScoreComparison(task, scores, differences, len(shared[baseline]), since, until)

    @property
    def verdicts(self) -> list[str]:
        return [each.verdict(self.task) for each in self.differences]

    @property
    def stretch(self) -> str:
        return describe_stretch(self.examples, self.since, self.until)

    def _figures(self) -> dict[str, tuple[float, float]]:
        wholes = {name: scores.windows(1)[0] for name, scores in self.scores.items()}
        return {name: (x.top / max(x.bottom, 1), x.score("class")) for name, x in wholes.items()}

    def tables(self) -> list[Table]:
        measure = MEASURES[self.task]
        header = ("model", measure.name, "all right" if self.task == "tags" else "interval held")
        rows = [(name, measure.spell(a), percent(b)) for name, (a, b) in self._figures().items()]
        return [Table("Scores", header, rows)]

    def as_json(self) -> dict[str, Any]:
        models = {
            name: {"scored": self.examples, **dict(zip(_KEYS[self.task], figures, strict=True))}
            for name, figures in self._figures().items()
        }
        differences = [x._asdict() | {"is_significant": x.is_significant} for x in self.differences]
        stretch = {"examples": self.examples, "since": self.since, "until": self.until}
        return stretch | {"models": models, "differences": differences}


def _difference(
    task: Task, model: str, baseline: str, shared: dict[str, list[Outcome]]
) -> ScoreDifference:
    _, _, gain, error = paired_scores(task, shared[model], shared[baseline])
    if error == math.inf:
        return ScoreDifference(model, baseline, gain, None, None, 1)
    if not error:
        return ScoreDifference(model, baseline, gain, gain, gain, float(not gain))
    reach, p_value = z_test(gain, WIDENING * error, comparisons=len(shared) - 1)
    return ScoreDifference(model, baseline, gain, gain - reach, gain + reach, p_value)


def _scores(task: Task, outcomes: Sequence[Outcome]) -> Scores:
    """Only its timeline and its count are filled in."""

    def is_mistake(x: Outcome) -> bool:
        if task == "tags":
            return set(x.actual) != set(x.predicted)
        return not x.predicted[1] <= x.actual <= x.predicted[2]

    stretches = [Stretch(x.time, 1, is_mistake(x), *sums_of(task, [x])) for x in outcomes]
    return Scores(Tally(Counter(scored=len(outcomes))), [], stretches, {}, Counter())
