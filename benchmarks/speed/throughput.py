"""The service on real Kafka: beside its limit, with late labels, and beside Quix and River."""

import gzip
import json
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from itertools import cycle, islice, product
from pathlib import Path

from pydantic_core import to_json

from benchmarks.speed.bench import CLIENTS, Bench, running_kafka
from benchmarks.speed.figures import Comparison, Figure
from benchmarks.speed.files import training_seconds
from benchmarks.speed.late import with_late_labels

STREAMS = ("sms_spam", "banking77")
MESSAGES = 600_000

# A slow contender is measured on what it does in this long.
MAX_SECONDS = 10

# The contenders take turns, and each is given its best round.
ROUNDS = 2

Rates = dict[str, float]


def _rate(servers: str, messages: list[bytes], command: Callable[[Bench], list[str]]) -> float:
    bench = Bench(servers)
    bench.fill(messages)
    return bench.rate_of(command(bench), len(messages), MAX_SECONDS)


def _training_rate(messages: list[bytes]) -> float:
    with tempfile.NamedTemporaryFile(suffix=".jsonl") as file:
        Path(file.name).write_bytes(b"\n".join(messages))
        return len(messages) / training_seconds(Path(file.name))


def _round(servers: str, messages: list[bytes], late: list[bytes], labels: list[str]) -> Rates:
    """In examples a second."""
    rates = {
        "train": _training_rate(messages),
        "bare loop": _rate(servers, messages, partial(Bench.bare_loop, client="confluent")),
        "quix": _rate(servers, messages, partial(Bench.quix, labels=labels)),
    }
    for client in CLIENTS:
        service = partial(Bench.service, client=client)
        rates[client] = _rate(servers, messages, service)
        rates[f"late {client}"] = _rate(servers, late, service) * len(messages) / len(late)
    return rates


def _best_rates(servers: str, path: Path) -> Rates:
    lines = gzip.decompress(path.read_bytes()).splitlines()
    examples = [json.loads(line) for line in lines]
    labels = sorted({example["label"] for example in examples})
    numbered = [each | {"id": n} for n, each in enumerate(islice(cycle(examples), MESSAGES))]
    messages, late = (list(map(to_json, each)) for each in (numbered, with_late_labels(numbered)))
    rounds = [_round(servers, messages, late, labels) for _ in range(ROUNDS)]
    return {contender: max(each[contender] for each in rounds) for contender in rounds[0]}


def compare_throughput(streams: dict[str, Path]) -> Iterator[Comparison]:
    names = [name for name in STREAMS if name in streams]
    if not names:
        print(f"\n`throughput` is left out: it runs on {' and '.join(STREAMS)} only.")
        return
    with running_kafka() as servers:
        # It warms the broker's JIT.
        _rate(servers, [b"x" * 200] * MESSAGES, partial(Bench.bare_loop, client="confluent"))
        rates = {name: _best_rates(servers, streams[name]) for name in names}
    beside_limit, beside_inline = [], []
    for (name, best), client in product(rates.items(), CLIENTS):
        slower = min("train", "bare loop", key=best.__getitem__)
        beside_limit.append(Figure(f"{name}, {client} ({slower})", best[client], best[slower]))
        beside_inline.append(Figure(f"{name}, {client}", best[f"late {client}"], best[client]))
    beside_quix = [Figure(name, best["confluent"], best["quix"]) for name, best in rates.items()]
    unit = "examples a second"
    yield Comparison("The service", unit, "the slower of train and a bare loop", beside_limit)
    yield Comparison("The service with late labels", unit, "labels inline", beside_inline)
    yield Comparison("The service with confluent", unit, "Quix and River", beside_quix)
