"""Each feature through each interface, on few rows and on many, beside `train` on JSON Lines."""

import gzip
import json
import re
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import closing
from functools import partial
from http.client import HTTPConnection
from itertools import cycle, islice
from pathlib import Path
from typing import Any

import pandas

from benchmarks.speed.figures import Comparison, Figure
from benchmarks.speed.late import with_late_labels
from snowstream import Network
from tests.support.admin import wait_until
from tests.support.commands import Workspace

FEW, MANY = 100, 100_000

# Reasons and single requests are slow, so they get this share of the many rows.
SLOW_SHARE = 20
ROWS_IN_A_REQUEST = 100

Messages = list[dict[str, Any]]


def _lines(messages: Messages) -> bytes:
    return b"".join(json.dumps(message).encode() + b"\n" for message in messages)


def _seconds(call: Callable[[], object]) -> float:
    began = time.perf_counter()
    call()
    return time.perf_counter() - began


def _commands(space: Workspace, messages: Messages, some: Messages) -> dict[str, list[str]]:
    """In the order in which they must run."""
    frame, folder = pandas.DataFrame(messages), space.path
    (folder / "all.jsonl").write_bytes(_lines(messages))
    (folder / "some.jsonl").write_bytes(_lines(some))
    (folder / "late.jsonl").write_bytes(_lines(list(with_late_labels(messages))))
    sizes = [message | {"label": len(message["label"])} for message in messages]
    (folder / "sizes.jsonl").write_bytes(_lines(sizes))
    frame.to_csv(folder / "all.csv", index=False)
    frame.to_parquet(folder / "all.parquet")
    commands = {
        "train": "train all.jsonl --out model",
        "train, CSV": "train all.csv --out other",
        "train, Parquet": "train all.parquet --out other",
        "train, late labels": "train late.jsonl --out other",
        "train, tags": "train all.jsonl --out other --set input.task=tags",
        "train, a number": "train sizes.jsonl --out other --set input.task=number",
        "test": "test model all.jsonl",
        "predict": "predict model all.jsonl --out out.jsonl",
        "predict, to CSV": "predict model all.jsonl --out out.csv",
        "predict, reasons": "predict model some.jsonl --out out.jsonl --set output.reasons=3",
        "send": "send all.jsonl",
        "run": "run --until-idle --set metrics.port=0",
        "replay": "replay --into again",
    }
    return {case: command.split() for case, command in commands.items()}


def _calls(messages: Messages, some: Messages) -> Iterator[tuple[str, int, float]]:
    frame, network = pandas.DataFrame(messages), Network()
    labels = frame.pop("label")
    rows = frame.to_dict("records")
    for case, count, call in (
        ("learn_one", len(rows), lambda: list(map(Network().learn_one, rows, labels))),
        ("learn_many", len(rows), lambda: network.learn_many(frame, labels)),
        ("predict_one", len(rows), lambda: list(map(network.predict_one, rows))),
        ("predict_many", len(rows), lambda: network.predict_many(frame)),
        ("explain", len(some), lambda: network.explain(frame[: len(some)])),
    ):
        yield f"Python: {case}", count, _seconds(call)


def _requests(
    space: Workspace, messages: Messages, some: Messages
) -> Iterator[tuple[str, int, float]]:
    """One client, which waits for each answer."""
    replica = space.start(api__port=0).wait_for_role("serving")
    address = wait_until(lambda: re.search(r"http://([\d.:]+)/predict", replica.log))[1]
    arrays = [
        messages[start : start + ROWS_IN_A_REQUEST]
        for start in range(0, len(messages), ROWS_IN_A_REQUEST)
    ]

    def post_each(bodies: list[bytes]) -> None:
        with closing(HTTPConnection(address)) as connection:
            for body in bodies:
                connection.request("POST", "/predict", body, {"Content-Type": "application/json"})
                response = connection.getresponse()
                assert (response.read(), response.status)[1] == 200

    for case, count, values in (("one", len(some), some), ("arrays", len(messages), arrays)):
        bodies = [json.dumps(value).encode() for value in values]
        yield f"HTTP: {case}", count, _seconds(partial(post_each, bodies))


def _measure(messages: Messages) -> dict[str, tuple[int, float]]:
    """Each case's rows and seconds."""
    some, found = messages[: max(FEW, len(messages) // SLOW_SHARE)], {}
    with tempfile.TemporaryDirectory() as folder, Workspace(Path(folder), {}) as space:
        for case, command in _commands(space, messages, some).items():
            count = len(some if "some.jsonl" in command else messages)
            found[case] = count, _seconds(partial(space.run, *command))
        for case, count, seconds in (*_calls(messages, some), *_requests(space, messages, some)):
            found[case] = count, seconds
    return found


def compare_interfaces(streams: dict[str, Path]) -> Iterator[Comparison]:
    for name, path in streams.items():
        lines = islice(cycle(gzip.decompress(path.read_bytes()).splitlines()), MANY)
        messages = [json.loads(line) | {"id": f"m{n}"} for n, line in enumerate(lines)]
        _measure(messages[:FEW])  # It fills the caches of bytecode and files.
        few, many = _measure(messages[:FEW]), _measure(messages)
        rates = {
            case: (rows - few[case][0]) / (seconds - few[case][1])
            for case, (rows, seconds) in many.items()
        }
        figures = [Figure(case, 1000 * few[case][1], 1000 * few["train"][1]) for case in few]
        yield Comparison(f"{name}, {FEW} rows (less is better)", "milliseconds", "train", figures)
        figures = [Figure(case, rate, rates["train"]) for case, rate in rates.items()]
        yield Comparison(f"{name}, each further row", "rows a second", "train", figures)
