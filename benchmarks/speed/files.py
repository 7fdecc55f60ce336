"""`train` on raw JSON Lines, beside Vowpal Wabbit at its best on ready-made features.

Each is timed as a whole command on a long file, less the same command on a short one.
"""

import gzip
import json
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from benchmarks.accuracy.peer_features import numbers, vowpal_features
from benchmarks.accuracy.peers import labels_of
from benchmarks.accuracy.streams import Row, read_stream
from benchmarks.speed.figures import Comparison, Figure
from snowstream.files.passes import FilePass
from snowstream.model.fold import Fold
from snowstream.model.settings import ModelSettings

# A stream is repeated to about this much JSON, so that the work outweighs the start-up.
FILE_BYTES = 80_000_000

# A command's time on this many rows counts as its start-up.
START_UP_ROWS = 10

# The contenders take turns, and each is given its best round.
ROUNDS = 2

# Two threads hand examples over slowly on some machines, so either mode may be the faster.
# vowpalwabbit is the newer build, but only vowpal-wabbit-next offers the driver's `--onethread`.
VOWPAL_MODES = {
    "two threads": "import sys, vowpalwabbit as vw; vw.Workspace(arg_list=sys.argv[1:]).finish()",
    "one thread": "import sys, vowpal_wabbit_next as vw; "
    "sys.stderr.write(vw.run_cli_driver(sys.argv[1:], onethread=True)[0])",
}

VOWPAL_RICH_TEXT = ["--ngram", "2", "--affix", "+5"]

Learn = Callable[[Path], int]
"""Runs a command on a file, and returns how many examples it says that it learned."""


def training_seconds(path: Path) -> float:
    """Reading, predicting, scoring and learning: all of `train` but its saving and its summary."""
    file_pass = FilePass(Fold(ModelSettings()), str(path), _refuse_row, lambda *_: None)
    began = time.perf_counter()
    file_pass.train(rounds=1)
    return time.perf_counter() - began


def _refuse_row(line: int, reason: str) -> None:
    raise ValueError(f"line {line}: {reason}")


def _python(folder: Path, *arguments: str) -> subprocess.CompletedProcess[str]:
    done = subprocess.run([sys.executable, *arguments], cwd=folder, capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(done.stderr)
    return done


def _train(path: Path, *, text: str) -> int:
    command = ["-m", "snowstream", "train", path.name, "--out", "model", "--json"]
    command += ["--set", f"input.text={text}"]
    return json.loads(_python(path.parent, *command).stdout)["learned"]


def _vowpal(path: Path, *, classes: int, program: str, more: list[str]) -> int:
    options = ["--oaa", str(classes), "-b", "22", "-d", path.name, *more]
    log = _python(path.parent, "-c", program, *options).stderr
    return int(re.findall(r"number of examples = (\d+)", log)[0])


def _seconds(learn: Learn, path: Path, rows: int) -> float:
    began = time.perf_counter()
    learned = learn(path)
    seconds = time.perf_counter() - began
    assert learned == rows, f"{learned:,} of the {rows:,} rows of {path.name} were learned"
    return seconds


def _rates(raw_lines: list[bytes], rows: list[Row], text: str) -> dict[str, float]:
    """Examples a second, of `train` and of each of Vowpal Wabbit's modes."""
    classes = {label: number for number, label in enumerate(labels_of(rows), start=1)}
    ready_lines = [f"{classes[y]} {vowpal_features(x)}\n".encode() for x, y in rows]
    copies = max(1, round(FILE_BYTES / sum(map(len, raw_lines))))
    total = copies * len(rows)
    contenders: dict[str, tuple[Learn, str]] = {"train": (partial(_train, text=text), ".jsonl")}
    is_text = any(isinstance(value, str) for value in rows[0].fields.values())
    more = VOWPAL_RICH_TEXT if text == "rich" and is_text else []
    for mode, program in VOWPAL_MODES.items():
        contenders[mode] = (
            partial(_vowpal, classes=len(classes), program=program, more=more),
            ".vw",
        )

    whole: dict[str, list[float]] = {name: [] for name in contenders}
    start_up: dict[str, list[float]] = {name: [] for name in contenders}
    with tempfile.TemporaryDirectory() as folder:
        long, short = Path(folder, "long"), Path(folder, "short")
        for suffix, lines in ((".jsonl", raw_lines), (".vw", ready_lines)):
            long.with_suffix(suffix).write_bytes(b"".join(lines) * copies)
            short.with_suffix(suffix).write_bytes(b"".join(lines[:START_UP_ROWS]))
        for _ in range(ROUNDS):
            for name, (learn, suffix) in contenders.items():
                start_up[name].append(_seconds(learn, short.with_suffix(suffix), START_UP_ROWS))
                whole[name].append(_seconds(learn, long.with_suffix(suffix), total))
    return {name: total / (min(whole[name]) - min(start_up[name])) for name in contenders}


def compare_training(streams: dict[str, Path]) -> Iterator[Comparison]:
    for text in ("words", "rich"):
        yield from _compare_under(text, streams)


def _compare_under(text: str, streams: dict[str, Path]) -> Iterator[Comparison]:
    figures = []
    for name, path in streams.items():
        rows = read_stream(path)
        if numbers(rows[0].fields):
            print(f"\n`files` leaves out {name}: the two make different features of its numbers.")
            continue
        raw_lines = [line + b"\n" for line in gzip.decompress(path.read_bytes()).splitlines()]
        rates = _rates(raw_lines, rows, text)
        modes = " and ".join(f"{rates[mode]:,.0f} with {mode}" for mode in VOWPAL_MODES)
        print(f"{name}: Vowpal Wabbit learns, in examples a second, {modes}.", flush=True)
        figures.append(Figure(name, rates["train"], max(rates[mode] for mode in VOWPAL_MODES)))
    if figures:
        title = f"Training with input.text: {text}"
        yield Comparison(title, "examples a second", "Vowpal Wabbit", figures, has_mean=True)
