"""Ways for a stream's labels to arrive. A schedule says what happens to which row, in order."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from enum import Enum, auto
from random import Random
from typing import NamedTuple

BATCH = 500
SAMPLED_SHARE = 0.02
FIRST_LABELS = 500


class Step(Enum):
    """What happens to a row."""

    SCORED = auto()  # It comes without its label, and its prediction counts.
    UNSCORED = auto()  # The same, but its prediction does not count.
    LABEL = auto()  # Its label comes.
    LABELLED = auto()  # It comes with its label, as in a training file.


class Event(NamedTuple):
    step: Step
    row: int


Events = Iterator[Event]


def _each(step: Step, rows: Iterable[int]) -> Events:
    return (Event(step, row) for row in rows)


def _batches(labels: Sequence[str], arrange: Callable[[range], list[int]]) -> Events:
    for start in range(0, len(labels), BATCH):
        batch = range(start, min(start + BATCH, len(labels)))
        yield from _each(Step.SCORED if start else Step.UNSCORED, batch)  # Nothing is known yet.
        yield from _each(Step.LABEL, arrange(batch))


def delayed(labels: Sequence[str]) -> Events:
    """Labels come a batch at a time, shuffled."""
    rng = Random(0)
    return _batches(labels, lambda batch: rng.sample(batch, len(batch)))


def grouped(labels: Sequence[str]) -> Events:
    """The same batches, each sorted by label."""
    return _batches(labels, lambda batch: sorted(batch, key=labels.__getitem__))


def sampled(labels: Sequence[str]) -> Events:
    """A few rows get their labels, at once."""
    rng = Random(0)
    for row in range(len(labels)):
        yield Event(Step.SCORED, row)
        if rng.random() < SAMPLED_SHARE:
            yield Event(Step.LABEL, row)


def _training_rows(labels: Sequence[str]) -> range:
    return range(len(labels) * 4 // 5)


def _held_out(labels: Sequence[str]) -> Events:
    return _each(Step.SCORED, range(len(_training_rows(labels)), len(labels)))


def shuffled_file(labels: Sequence[str]) -> Events:
    """Four fifths are learned in random order, and the last fifth is held out."""
    rows = _training_rows(labels)
    yield from _each(Step.LABELLED, Random(0).sample(rows, len(rows)))
    yield from _held_out(labels)


def sorted_file(labels: Sequence[str]) -> Events:
    """The same, sorted by label."""
    yield from _each(Step.LABELLED, sorted(_training_rows(labels), key=labels.__getitem__))
    yield from _held_out(labels)


def first_labels(labels: Sequence[str]) -> Events:
    """Only the first rows are learned, and the last fifth is held out."""
    yield from _each(Step.LABELLED, _training_rows(labels)[:FIRST_LABELS])
    yield from _held_out(labels)


def one_sided(labels: Sequence[str]) -> Events:
    """After those first rows, only the second commonest label is reported, as spam would be."""
    rows, (reported, _) = _training_rows(labels), Counter(labels).most_common(2)[1]
    yield from _each(Step.LABELLED, rows[:FIRST_LABELS])
    for row in rows[FIRST_LABELS:]:
        if labels[row] == reported:
            yield from (Event(Step.UNSCORED, row), Event(Step.LABEL, row))
    yield from _held_out(labels)


SCHEDULES: dict[str, Callable[[Sequence[str]], Events]] = {
    "delayed": delayed,
    "grouped": grouped,
    "shuffled file": shuffled_file,
    "sorted file": sorted_file,
    f"first {FIRST_LABELS}": first_labels,
    "then one-sided": one_sided,
    f"{SAMPLED_SHARE:.0%} sampled": sampled,
}
