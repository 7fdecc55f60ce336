"""`train` on raw JSON Lines, beside Vowpal Wabbit's native driver on ready-made features."""

import gzip
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from vowpalwabbit import Workspace

from benchmarks.accuracy.peer_features import numbers, vowpal_features
from benchmarks.accuracy.peers import labels_of
from benchmarks.accuracy.streams import read_stream
from benchmarks.speed.figures import Comparison, Figure
from snowstream.files.passes import FilePass
from snowstream.model.fold import Fold
from snowstream.model.settings import ModelSettings

REPEATS = 7


def training_seconds(path: Path) -> float:
    """Reading, predicting, scoring and learning: all of `train` but its saving and its summary."""
    file_pass = FilePass(Fold(ModelSettings()), str(path), _refuse_row, lambda *_: None)
    began = time.perf_counter()
    file_pass.train(rounds=1)
    return time.perf_counter() - began


def _refuse_row(line: int, reason: str) -> None:
    raise ValueError(f"line {line}: {reason}")


def _vowpal_seconds(path: Path, classes: int) -> float:
    began = time.perf_counter()
    Workspace(f"--oaa {classes} -b 22 --quiet -d {path}").finish()
    return time.perf_counter() - began


def compare_training(streams: dict[str, Path]) -> Iterator[Comparison]:
    figures = []
    for name, path in streams.items():
        rows = read_stream(path)
        if numbers(rows[0].fields):
            print(f"\n`files` leaves out {name}: the two make different features of its numbers.")
            continue
        classes = {label: number for number, label in enumerate(labels_of(rows), start=1)}
        lines = [f"{classes[label]} {vowpal_features(fields)}\n" for fields, label in rows]
        with tempfile.TemporaryDirectory() as folder:
            raw, ready, one = Path(folder, "a.jsonl"), Path(folder, "a.vw"), Path(folder, "one.vw")
            raw.write_bytes(gzip.decompress(path.read_bytes()))
            ready.write_text("".join(lines))
            one.write_text(lines[0])
            runs = [
                (
                    training_seconds(raw),
                    _vowpal_seconds(ready, len(classes)),
                    _vowpal_seconds(one, len(classes)),
                )
                for _ in range(REPEATS)
            ]
        ours, theirs, start_up = map(min, zip(*runs, strict=True))
        figures.append(Figure(name, len(rows) / ours, len(rows) / (theirs - start_up)))
    if figures:
        yield Comparison(
            "Training", "examples a second", "Vowpal Wabbit", figures, aim=2, has_mean=True
        )
