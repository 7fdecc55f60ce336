"""The one score of tags or of a number, and how two models differ in it on the same examples.

Micro-F1 and the mean absolute error are both a ratio of two sums over the examples.
"""

import math
from collections.abc import Sequence
from statistics import pvariance
from typing import NamedTuple, TypeVar

from snowstream.messages.targets import Task
from snowstream.model.outcomes import Outcome

# Errors come in runs, so the noise is that between blocks of the stream, by the jackknife.
BLOCKS = 20

_Sums = tuple[float, float]
_Item = TypeVar("_Item")


class Paired(NamedTuple):
    """Two models' scores on the same examples."""

    new: float
    old: float
    gain: float
    """Positive where the new one is better."""
    standard_error: float
    """Infinite with too few examples."""


def in_blocks(items: Sequence[_Item], count: int) -> list[Sequence[_Item]]:
    """
    >>> in_blocks("abcdefg", 3)
    ['ab', 'cd', 'efg']
    """
    return [items[len(items) * n // count : len(items) * (n + 1) // count] for n in range(count)]


def jackknife_error(without_each: Sequence[float]) -> float:
    """The standard error of a figure, from its value with each block in turn left out."""
    return math.sqrt((len(without_each) - 1) * pvariance(without_each))


def paired_scores(task: Task, new: Sequence[Outcome], old: Sequence[Outcome]) -> Paired:
    """The two have the same examples, in stream order."""
    sign = -1 if task == "number" else 1
    blocks = [[sums_of(task, block) for block in in_blocks(each, BLOCKS)] for each in (new, old)]
    ours, theirs = map(_ratio, blocks)
    without_each = [
        _ratio(blocks[0], left_out) - _ratio(blocks[1], left_out) for left_out in range(BLOCKS)
    ]
    noise = jackknife_error(without_each) if len(new) >= BLOCKS else math.inf
    return Paired(ours, theirs, sign * (ours - theirs), noise)


def sums_of(task: Task, outcomes: Sequence[Outcome]) -> _Sums:
    if task == "number":
        return sum(abs(x.actual - x.predicted[0]) for x in outcomes), len(outcomes)
    right = sum(len(set(x.actual).intersection(x.predicted)) for x in outcomes)
    return 2 * right, sum(len(x.actual) + len(x.predicted) for x in outcomes)


def _ratio(blocks: list[_Sums], left_out: int = -1) -> float:
    kept = [sums for index, sums in enumerate(blocks) if index != left_out]
    return sum(top for top, _ in kept) / max(sum(bottom for _, bottom in kept), 1)
