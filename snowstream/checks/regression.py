"""Whether a new model is clearly worse than the one that serves, on the same examples.

Accuracy alone is blind to a rare label: it barely moves when a model stops catching fraud, and it
falls when one catches much more at the price of some false alarms. So measures that weigh a rare
label fully come first, and accuracy counts only where they do not speak for the new model.
"""

from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial
from itertools import groupby
from statistics import fmean, median
from typing import NamedTuple

from snowstream.checks.measures import BLOCKS, in_blocks, jackknife_error, paired_scores
from snowstream.messages.targets import Task
from snowstream.model.outcomes import Outcome

MIN_EXAMPLES = 50

# A label with fewer examples has too noisy a score of its own, and counts only in accuracy.
MIN_EXAMPLES_OF_LABEL = 10

# Of two labels, one with less than this share is used through a threshold, so its ranking counts.
RARE_SHARE = 0.1

# A difference is clear when all of its interval lies beyond this; for a number, this share.
MARGIN = 0.01

# The interval reaches the 99.5th percentile of Student's t for the jackknife's blocks.
STANDARD_ERRORS = 2.86


class Pair(NamedTuple):
    """One example's label, and what each of the two models predicted."""

    actual: str
    new: str | None
    old: str | None
    new_confidence: float
    old_confidence: float


class Verdict(NamedTuple):
    """The result of comparing the two models."""

    is_worse: bool
    has_evidence: bool
    text: str


class _Measured(NamedTuple):
    """One measure of both models, and how far noise may move their difference."""

    name: str
    new: float
    old: float
    noise: float

    @property
    def is_worse(self) -> bool:
        return self.old - self.new > self.noise + MARGIN

    @property
    def is_better(self) -> bool:
        return self.new - self.old > self.noise + MARGIN

    def __str__(self) -> str:
        return f"{self.name} {self.new:.1%} against {self.old:.1%}"


# One model's examples, counted by their label, its prediction and its confidence.
_Cases = Counter[tuple[str, str | None, float]]


def judge(new: str, old: str, pairs: Sequence[Pair]) -> Verdict:
    """`pairs` are in stream order. Only the later half counts: at first, a replay was learning."""
    if len(pairs) < 2 * MIN_EXAMPLES:
        return _too_few(old, len(pairs))
    pairs = pairs[len(pairs) // 2 :]
    counts = Counter(pair.actual for pair in pairs)
    common = [label for label, count in counts.most_common() if count >= MIN_EXAMPLES_OF_LABEL]
    measure = partial(_measure, *_blocks(pairs))
    accuracy = measure("accuracy", _accuracy)
    by_label = [measure("mean F1", partial(_mean_f1, common))] if len(common) > 1 else []
    if len(counts) == len(common) == 2 and counts[common[1]] < RARE_SHARE * len(pairs):
        by_label.append(measure("average precision", partial(_average_precision, common[1])))
    is_worse = (any(x.is_worse for x in by_label) and not any(x.is_better for x in by_label)) or (
        accuracy.is_worse and not (by_label and by_label[0].new > by_label[0].old)
    )
    text = _sentence(new, old, len(pairs), is_worse, ", ".join(map(str, [accuracy, *by_label])))
    if len(common) == 1 and not is_worse:
        text += " But all labels except one had too few examples to compare."
    return Verdict(is_worse, is_worse or len(common) != 1, text)


def judge_by_score(
    task: Task, new: str, old: str, pairs: Sequence[tuple[Outcome, Outcome]]
) -> Verdict:
    """As `judge`, for tags by their micro-F1, and for a number by its mean absolute error."""
    if len(pairs) < 2 * MIN_EXAMPLES:
        return _too_few(old, len(pairs))
    pairs = pairs[len(pairs) // 2 :]
    found = paired_scores(task, [pair[0] for pair in pairs], [pair[1] for pair in pairs])
    margin, figures = MARGIN, f"micro-F1 {found.new:.1%} against {found.old:.1%}"
    if task == "number":
        # One wild label would make a share of the mean so wide that any model passes.
        margin = MARGIN * median(abs(x.actual - x.predicted[0]) for _, x in pairs)
        figures = f"mean absolute error {found.new:.4g} against {found.old:.4g}"
    is_worse = -found.gain > STANDARD_ERRORS * found.standard_error + margin
    return Verdict(is_worse, True, _sentence(new, old, len(pairs), is_worse, figures))


def _too_few(old: str, count: int) -> Verdict:
    text = f"It has scored {count:,} example(s) in common with {old}: too few to compare."
    return Verdict(is_worse=False, has_evidence=False, text=text)


def _sentence(new: str, old: str, count: int, is_worse: bool, figures: str) -> str:
    return (
        f"On the last {count:,} examples that both scored, {new} is "
        f"{'clearly' if is_worse else 'not clearly'} worse than {old}: {figures}."
    )


def _blocks(pairs: Sequence[Pair]) -> tuple[list[_Cases], list[_Cases]]:
    """Confidences are cut to three digits of their doubt, which makes far fewer cases."""

    def rounded(confidence: float) -> float:
        return 1 - float(f"{1 - confidence:.3g}")

    blocks = in_blocks(pairs, BLOCKS)
    return (
        [Counter((x.actual, x.new, rounded(x.new_confidence)) for x in each) for each in blocks],
        [Counter((x.actual, x.old, rounded(x.old_confidence)) for x in each) for each in blocks],
    )


def _measure(
    new: list[_Cases], old: list[_Cases], name: str, score: Callable[[_Cases], float]
) -> _Measured:
    all_new, all_old = sum(new, _Cases()), sum(old, _Cases())
    without_each = [score(all_new - a) - score(all_old - b) for a, b in zip(new, old, strict=True)]
    noise = STANDARD_ERRORS * jackknife_error(without_each)
    return _Measured(name, score(all_new), score(all_old), noise)


def _accuracy(cases: _Cases) -> float:
    return sum(n for (actual, said, _), n in cases.items() if said == actual) / cases.total()


def _mean_f1(labels: list[str], cases: _Cases) -> float:
    right: Counter[str] = Counter()
    involved: Counter[str | None] = Counter()
    for (actual, said, _), count in cases.items():
        right[actual] += count * (said == actual)
        involved[actual] += count
        involved[said] += count
    return fmean(2 * right[label] / max(involved[label], 1) for label in labels)


def _average_precision(rare: str, cases: _Cases) -> float:
    """With two labels, the confidence in either gives the probability of the rare one."""
    ranked = sorted(
        (-(sure if said == rare else 0 if said is None else 1 - sure), actual == rare, count)
        for (actual, said, sure), count in cases.items()
    )
    flagged, caught, area = 0, 0, 0.0
    for _, tied in groupby(ranked, key=lambda case: case[0]):
        before = caught
        for _, is_rare, count in tied:
            flagged, caught = flagged + count, caught + count * is_rare
        area += (caught - before) * caught / flagged
    return area / max(caught, 1)
