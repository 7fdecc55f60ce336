"""A stream of tags or of numbers, predicted and learned in some order."""

import gzip
import json
from collections.abc import Iterable, Sequence
from math import isnan
from pathlib import Path
from statistics import fmean
from typing import Any, NamedTuple

from snowstream.learner.regressor import Regressor
from snowstream.learner.settings import NetworkSettings
from snowstream.learner.tagger import Tagger
from snowstream.messages.reader import MessageReader
from snowstream.messages.settings import InputSettings

# Calibration is judged on the tags that had at least this probability, in bins of this width.
BIN = 0.1
TOP_TAGS = 32

READER = MessageReader(InputSettings())


class Row(NamedTuple):
    fields: dict[str, Any]
    label: Any  # A list of tags, or a number.


def read_rows(path: Path) -> list[Row]:
    with gzip.open(path, "rt", encoding="utf-8") as lines:
        messages = [json.loads(line) for line in lines]
    return [Row({k: x[k] for k in x if k not in ("id", "label")}, x["label"]) for x in messages]


class TagsRun:
    """A network, and the scores of what it has predicted."""

    def __init__(self) -> None:
        self.network = Tagger(NetworkSettings())
        self.right = self.given_and_true = 0
        self.bins: dict[int, list[float]] = {}

    def predict(self, row: Row) -> bytes:
        prediction, labels = (
            self.network.predict(READER.read_fields(row.fields)),
            self.network.labels,
        )
        given = {labels[index] for index in prediction.tags()}
        self.right += len(given.intersection(row.label))
        self.given_and_true += len(given) + len(row.label)
        for index, share in prediction.top(TOP_TAGS):
            if share >= BIN:
                self.bins.setdefault(int(share / BIN), []).append(
                    share - (labels[index] in row.label)
                )
        return prediction.guess()

    @property
    def score(self) -> float:
        """Micro-F1, in percent."""
        return 200 * self.right / self.given_and_true

    @property
    def honesty(self) -> float:
        """The expected calibration error, in percent."""
        return (
            100 * sum(abs(sum(x)) for x in self.bins.values()) / sum(map(len, self.bins.values()))
        )


class NumberRun:
    """The same for a number. Before the first label, the prediction counts as 0."""

    def __init__(self) -> None:
        self.network = Regressor(NetworkSettings())
        self.errors: list[float] = []
        self.held: list[bool] = []

    def predict(self, row: Row) -> bytes:
        prediction = self.network.predict(READER.read_fields(row.fields))
        self.errors.append(abs(row.label - (0 if isnan(prediction.value) else prediction.value)))
        self.held.append(prediction.low <= row.label <= prediction.high)
        return prediction.guess()

    @property
    def score(self) -> float:
        """The mean absolute error."""
        return fmean(self.errors)

    @property
    def honesty(self) -> float:
        """The percentage of labels inside their interval."""
        return 100 * fmean(self.held)


Run = TagsRun | NumberRun


def blank_run(rows: Sequence[Row]) -> Run:
    return TagsRun() if isinstance(rows[0].label, list) else NumberRun()


def prompt(rows: Sequence[Row]) -> Run:
    """Each is predicted, and then learned."""
    run = blank_run(rows)
    for row in rows:
        run.predict(row)
        _learn(run, [row])
    return run


def held_out(rows: Sequence[Row], *, is_sorted: bool) -> Run:
    """Four fifths are learned, and the rest predicted."""
    run, cut = blank_run(rows), len(rows) * 4 // 5
    _learn(run, sorted(rows[:cut], key=lambda row: row.label) if is_sorted else rows[:cut])
    for row in rows[cut:]:
        run.predict(row)
    return run


def late(rows: Sequence[Row], size: int, *, is_sorted: bool) -> Run:
    """After a first batch that is only learned, labels come for so many examples at a time."""
    run = blank_run(rows)
    _learn(run, rows[:size])
    for start in range(size, len(rows), size):
        batch = [(row, run.predict(row)) for row in rows[start : start + size]]
        for row, served in sorted(batch, key=lambda pair: pair[0].label) if is_sorted else batch:
            run.network.learn(READER.read_fields(row.fields), row.label, 1, served)
    return run


def _learn(run: Run, rows: Iterable[Row]) -> None:
    for row in rows:
        run.network.learn(READER.read_fields(row.fields), row.label)
