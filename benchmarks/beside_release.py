"""Pauses and start-up, beside a release: python -m benchmarks.beside_release RELEASE/bin/python

Both learn the same generated examples through `Network.learn_one`, and each call is timed.
"""

import argparse
import json
import random
import subprocess
import sys
import time
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

LABELS = 20

# These fill the default ten million links, and then make the network forget as many again.
FILLING_TEXTS = TIMED_TEXTS = 120_000
WORDS_IN_A_TEXT, VOCABULARY = 100, 5_000_000

# These fill the forest's window, and then have each tree planted anew.
FILLING_ROWS, TIMED_ROWS = 33_000, 34_000
COLUMNS = 30

HELP_ROUNDS = 10

Examples = Iterator[tuple[dict[str, Any], str]]


def texts() -> Examples:
    chance = random.Random(0)
    while True:
        words = chance.choices(range(VOCABULARY), k=WORDS_IN_A_TEXT)
        yield {"words": [f"w{word}" for word in words]}, str(chance.randrange(LABELS))


def rows() -> Examples:
    chance = random.Random(0)
    while True:
        row = {f"x{column}": chance.gauss(0, 1) for column in range(COLUMNS)}
        yield row, str(row["x0"] * row["x1"] + chance.gauss(0, 0.3) > 0)


def longest_call(examples: Examples, filling: int, timed: int) -> float:
    from snowstream import Network

    network, longest = Network(), 0.0
    for fields, label in islice(examples, filling):
        network.learn_one(fields, label)
    for fields, label in islice(examples, timed):
        began = time.perf_counter()
        network.learn_one(fields, label)
        longest = max(longest, time.perf_counter() - began)
    return longest


def help_seconds() -> float:
    began = time.perf_counter()
    subprocess.run(
        [sys.executable, "-P", "-m", "snowstream", "--help"], capture_output=True, check=True
    )
    return time.perf_counter() - began


def measure() -> dict[str, float]:
    return {
        "longest call while it forgets": longest_call(texts(), FILLING_TEXTS, TIMED_TEXTS),
        "longest call while it replants": longest_call(rows(), FILLING_ROWS, TIMED_ROWS),
        "snowstream --help": min(help_seconds() for _ in range(HELP_ROUNDS)),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("python", type=Path, help="the Python of the release's environment")
    parser.add_argument("--measure", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.measure:
        print(json.dumps(measure()))
        return
    if not options.python.is_file():
        parser.error(f"there is no program {options.python}")
    ours, theirs = (
        json.loads(subprocess.check_output([python, "-P", __file__, python, "--measure"]))
        for python in (sys.executable, options.python)
    )
    # The release has no forest.
    theirs["longest call while it replants"] = theirs["longest call while it forgets"]
    for case, seconds in ours.items():
        beside = f"{1000 * theirs[case]:.0f} ms: {seconds / theirs[case]:.3f}"
        print(f"{case}: {1000 * seconds:.0f} ms, beside {beside}")


if __name__ == "__main__":
    main()
