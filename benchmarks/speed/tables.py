"""`train` on tables of numbers, beside River's adaptive random forest."""

import gzip
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from river.forest import ARFClassifier

from benchmarks.accuracy.peer_features import numbers
from benchmarks.accuracy.streams import Row, read_stream
from benchmarks.speed.figures import Comparison, Figure
from benchmarks.speed.files import training_seconds

ROUNDS = 2


def _river_seconds(rows: list[Row]) -> float:
    model, ready = ARFClassifier(seed=0), [(numbers(x), y) for x, y in rows]
    began = time.perf_counter()
    for fields, label in ready:
        model.predict_one(fields)
        model.learn_one(fields, label)
    return time.perf_counter() - began


def compare_tables(streams: dict[str, Path]) -> Iterator[Comparison]:
    """River's forest is compiled only for numbers, so other streams are left out."""
    figures = []
    for name, path in streams.items():
        rows = read_stream(path)
        if len(numbers(rows[0].fields)) < len(rows[0].fields):
            continue
        with tempfile.NamedTemporaryFile(suffix=".jsonl") as file:
            Path(file.name).write_bytes(gzip.decompress(path.read_bytes()))
            ours = min(training_seconds(Path(file.name)) for _ in range(ROUNDS))
        theirs = min(_river_seconds(rows) for _ in range(ROUNDS))
        figures.append(Figure(name, len(rows) / ours, len(rows) / theirs))
    if figures:
        peer = "River's forest"
        yield Comparison("Tables", "examples a second", peer, figures, has_mean=True)
