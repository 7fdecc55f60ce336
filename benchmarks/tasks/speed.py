"""CPU time to read, predict, score and learn a row, beside a class on the same fields."""

import time
import warnings
from collections.abc import Callable, Sequence
from statistics import median
from typing import Any

from river.forest import ARFClassifier, ARFRegressor

from benchmarks.tasks.scoring import Row
from snowstream import Network
from snowstream.errors import LeakWarning

REPEATS = 3
# River's trees only get slower as they grow, so a short run favours them.
RIVER_ROWS = 2000


def as_classes(rows: Sequence[Row]) -> list[Row]:
    """The first tag, or whether the number is above the median."""
    if isinstance(rows[0].label, list):
        return [Row(fields, next(iter(tags), "none")) for fields, tags in rows]
    middle = median(row.label for row in rows)
    return [Row(fields, label > middle) for fields, label in rows]


def microseconds(rows: Sequence[Row], task: str) -> float:
    """The best of a few runs."""
    fields, labels = zip(*rows, strict=True)

    def learn() -> None:
        Network(input={"task": task}).learn_many(fields, labels)

    with warnings.catch_warnings(action="ignore", category=LeakWarning):
        return min(_seconds(learn) for _ in range(REPEATS)) / len(rows) * 1e6


def river_microseconds(rows: Sequence[Row], task: str) -> float:
    """Its forest of ten trees, on the numeric fields. For tags it learns the first tag alone."""
    model: Any = ARFRegressor(seed=0) if task == "number" else ARFClassifier(seed=0)
    numeric = [
        ({key: x for key, x in fields.items() if isinstance(x, int | float)}, label)
        for fields, label in (rows if task == "number" else as_classes(rows))[:RIVER_ROWS]
    ]

    def learn() -> None:
        for fields, label in numeric:
            model.predict_one(fields)
            model.learn_one(fields, label)

    return _seconds(learn) / len(numeric) * 1e6


def _seconds(work: Callable[[], None]) -> float:
    start = time.process_time()
    work()
    return time.process_time() - start
