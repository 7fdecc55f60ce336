"""Large models, on generated messages: memory, time for each example, and a snapshot's pause."""

import json
import os
import random
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from itertools import cycle, islice
from multiprocessing import get_context
from pathlib import Path
from typing import TypeVar

from benchmarks.speed.figures import Comparison, Figure
from snowstream.model.feed import RowFeed
from snowstream.model.fold import Fold
from snowstream.model.model import Model
from snowstream.model.settings import ModelSettings
from snowstream.snapshots.child import Child

LABELS = 20
WORDS_IN_A_MESSAGE = 20
CHUNK = 1000
WAITING = 500_000
WAITING_MESSAGE_BYTES = 200

# About as many links for each feature as the public text streams have.
WORDS_FOR_TEN_MILLION_LINKS = 2_500_000
TOPICS_OF_A_WORD = 4

# Ten times the last one fills the network, so that it must forget as well.
SMALLER_VOCABULARIES = (10_000, 50_000, 100_000)

Result = TypeVar("Result")


def _messages(vocabulary: int, seed: int = 0) -> Iterator[bytes]:
    """Each word belongs to a few labels, and all words are equally common."""
    chance = random.Random(seed)
    groups = LABELS // TOPICS_OF_A_WORD
    while True:
        label = chance.randrange(LABELS)
        words = chance.choices(range(label % groups, vocabulary, groups), k=WORDS_IN_A_MESSAGE)
        yield b'{"label":%d,"text":"%s"}' % (label, b" ".join(b"%07d" % word for word in words))


def _waiting_messages() -> Iterator[bytes]:
    for number in range(WAITING):
        message = json.dumps({"id": f"ticket-{number}", "text": "word " * 40}).encode()
        yield message[: WAITING_MESSAGE_BYTES - 2] + b'"}'


def _feed(fold: Fold, messages: Iterator[bytes], count: int) -> float:
    """Returns the seconds spent in the fold."""
    seconds = 0.0
    for _ in range(count // CHUNK):
        values = list(islice(messages, CHUNK))
        began = time.perf_counter()
        fold.apply(RowFeed(values, range(CHUNK), ""))
        seconds += time.perf_counter() - began
    return seconds


def _resident_bytes() -> int:
    return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE")


def _in_a_new_process(measure: Callable[[], Result]) -> Result:
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(measure).result()


def _large_model() -> list[Comparison]:
    fold, messages = Fold(ModelSettings()), _messages(WORDS_FOR_TEN_MILLION_LINKS)
    empty = _resident_bytes()
    while fold.core.link_count < 0.97 * fold.settings.network.max_links:
        _feed(fold, messages, 10 * CHUNK)
    links, with_links = fold.core.link_count, _resident_bytes()
    name_bytes = fold.core.feature_count * len("0000000")
    _feed(fold, _waiting_messages(), WAITING)
    waiting_bytes = _resident_bytes() - with_links
    pauses, duration = _snapshot_pauses(Model(fold), messages)
    per_link = (with_links - empty - name_bytes) / links
    memory = [
        Figure(f"bytes a link, of {links:,}, without feature names", per_link, 48),
        Figure(f"MB for {WAITING:,} waiting examples", waiting_bytes / 1e6, 400),
    ]
    stall = [Figure(cause, 1000 * pause, 1000 * duration) for cause, pause in pauses.items()]
    return [
        Comparison("Memory (less is better)", "the unit named", "the budget", memory),
        Comparison("Longest pause (less is better)", "milliseconds", "the snapshot", stall),
    ]


def _snapshot_pauses(model: Model, messages: Iterator[bytes]) -> tuple[dict[str, float], float]:
    """The longest times between two small batches while a snapshot is taken, and its duration.

    The network is so near its limit that it must forget in the meantime.
    """
    batches = cycle([list(islice(messages, 100)) for _ in range(2000)])
    core, pauses = model.fold.core, defaultdict[str, float](float)
    with tempfile.TemporaryDirectory() as folder:
        began = last = time.perf_counter()
        saving = Child(lambda: model.save(Path(folder, "model")), seconds=600)
        while not saving.is_done():
            links = core.link_count
            model.fold.apply(RowFeed(next(batches), range(100), ""))
            cause = "a batch that forgets" if core.link_count < links else "any other batch"
            now = time.perf_counter()
            pauses[cause], last = max(pauses[cause], now - last), now
        return dict(pauses), time.perf_counter() - began


def _level_memory() -> Figure:
    """Nearly every word is new, so the network is full long before the first figure is taken."""
    fold, messages, first = Fold(ModelSettings()), _messages(10**12), 500_000
    _feed(fold, messages, first)
    before = _resident_bytes()
    _feed(fold, messages, 9 * first)
    return Figure(
        f"{10 * first:,} messages, beside {first:,}", _resident_bytes() / 1e6, before / 1e6
    )


def _microseconds_an_example(vocabulary: int) -> float:
    fold, messages, timed = Fold(ModelSettings()), _messages(vocabulary), 50_000
    _feed(fold, messages, vocabulary)  # Each word is then seen about 20 times.
    return min(_feed(fold, messages, timed) for _ in range(3)) / timed * 1e6


def compare_scale(_: dict[str, Path]) -> Iterator[Comparison]:
    yield from _in_a_new_process(_large_model)
    growth = [
        Figure(
            f"{size * 10:,} features, beside {size:,}",
            _microseconds_an_example(size * 10),
            _microseconds_an_example(size),
        )
        for size in SMALLER_VOCABULARIES
    ]
    yield Comparison("Time (less is better)", "µs an example", "the smaller model", growth)
    level = [_in_a_new_process(_level_memory)]
    yield Comparison("Memory (less is better)", "MB", "the shorter run", level)
