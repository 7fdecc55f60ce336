"""Whether two models' scores on the same examples differ by more than noise."""

import math
from collections.abc import Sequence
from statistics import NormalDist, variance
from typing import NamedTuple

from snowstream.checks.measures import in_blocks
from snowstream.messages.display import short
from snowstream.reports.curves import Curve

# The chance that any difference of a comparison is called real when all are noise.
SIGNIFICANCE = 0.05

# Blocks must be many for their variance to be known, and long to hold whole runs of mistakes.
BLOCKS = 50

# With fewer examples of a label, the spread of its average precision cannot be estimated.
MIN_RANKED_EXAMPLES = 10


def z_test(
    difference: float, standard_error: float, comparisons: int, continuity: float = 0
) -> tuple[float, float]:
    """Half the width of the interval, and the p-value, both with Bonferroni's correction."""
    noise = NormalDist(0, standard_error)
    reach = noise.inv_cdf(1 - SIGNIFICANCE / comparisons / 2) + continuity
    return reach, min(1, 2 * comparisons * noise.cdf(continuity - abs(difference)))


class Difference(NamedTuple):
    """A difference in accuracy: positive where `model` is better than `baseline`."""

    model: str
    baseline: str
    difference: float
    low: float
    high: float
    p_value: float
    only_model_right: int
    only_baseline_right: int

    @property
    def is_significant(self) -> bool:
        return not self.low <= 0 <= self.high

    @property
    def verdict(self) -> str:
        if not self.only_model_right and not self.only_baseline_right:
            return f"{self.model} and {self.baseline} are right on exactly the same examples."
        interval = f"95% interval {100 * self.low:+.2f} to {100 * self.high:+.2f}"
        if not self.is_significant:
            return (
                f"{self.model} differs from {self.baseline} by {100 * self.difference:+.2f} points "
                f"({interval}). That may be noise."
            )
        return (
            f"{self.model} is {'better' if self.difference > 0 else 'worse'} than {self.baseline} "
            f"by {100 * abs(self.difference):.2f} points ({interval}). That is more than noise."
        )


def paired_difference(
    model: str, baseline: str, gains: Sequence[int], comparisons: int = 1
) -> Difference:
    """`gains` has, in stream order, 1 where only `model` was right, -1 for `baseline`, else 0.

    The variance is that of McNemar's test, with half an example added to each of its four cells
    so that it holds for small counts. A stream's mistakes often come in runs, which that test
    takes for independent evidence, so the variance between blocks counts instead if it is larger.
    """
    count, wins, losses = len(gains), gains.count(1), gains.count(-1)
    difference = (wins - losses) / count
    spread = (wins + losses + 1 - (wins - losses) ** 2 / (count + 2)) / count**2
    if count >= BLOCKS:
        means = [sum(block) / len(block) for block in in_blocks(gains, BLOCKS)]
        widening = (BLOCKS - 1) / (BLOCKS - 3)  # The variance of Student's t.
        spread = max(spread, widening * variance(means) / BLOCKS)
    reach, p_value = z_test(difference, math.sqrt(spread), comparisons, continuity=1 / count)
    low, high = max(difference - reach, -1), min(difference + reach, 1)
    return Difference(model, baseline, difference, low, high, p_value, wins, losses)


class RankingDifference(NamedTuple):
    """A difference in one label's average precision: positive where `model` is better."""

    model: str
    baseline: str
    label: str
    examples: int
    """Those that had the label."""
    difference: float
    low: float
    high: float
    p_value: float

    @property
    def is_significant(self) -> bool:
        return not self.low <= 0 <= self.high

    @property
    def verdict(self) -> str:
        start, unit = f"On {short(self.label)}, {self.model}", "in average precision"
        interval = f"95% interval {self.low:+.3f} to {self.high:+.3f}"
        if self.is_significant:
            return (
                f"{start} is {'better' if self.difference > 0 else 'worse'} than {self.baseline} "
                f"by {abs(self.difference):.3f} {unit} ({interval}). That is more than noise."
            )
        differs = f"{start} differs from {self.baseline} by {self.difference:+.3f} {unit}"
        if self.examples < MIN_RANKED_EXAMPLES:
            return f"{differs}. Under {MIN_RANKED_EXAMPLES} examples had it, so that may be noise."
        return f"{differs} ({interval}). That may be noise."


def paired_ranking_difference(
    model: str,
    baseline: str,
    label: str,
    blocks: Sequence[tuple[Curve, Curve]],
    comparisons: int = 1,
) -> RankingDifference:
    """Each block has the curves of `model` and `baseline` on the same examples.

    Average precision is no mean over examples, so its variance is the jackknife's: from how the
    difference moves as each block in turn is left out of both.
    """
    ours, theirs = (sum(curves, Curve()) for curves in zip(*blocks, strict=True))
    difference, count = _lead(ours, theirs), len(blocks)
    reach, p_value = math.inf, 1.0
    if ours.examples >= MIN_RANKED_EXAMPLES:
        leads = [_lead(ours - mine, theirs - other) for mine, other in blocks]
        widening = (count - 1) / (count - 3)  # The variance of Student's t.
        # As in McNemar's test, half an example is added, so that it holds for small counts.
        spread = widening * variance(leads) * (count - 1) ** 2 / count + (0.5 / ours.examples) ** 2
        reach, p_value = z_test(difference, math.sqrt(spread), comparisons)
    low, high = max(difference - reach, -1), min(difference + reach, 1)
    return RankingDifference(model, baseline, label, ours.examples, difference, low, high, p_value)


def _lead(curve: Curve, other: Curve) -> float:
    assert curve.average_precision is not None
    assert other.average_precision is not None
    return curve.average_precision - other.average_precision
