"""The service on real Kafka, beside each client's own limit and beside Quix Streams with River."""

import gzip
import json
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from itertools import cycle, islice
from pathlib import Path

from benchmarks.speed.bench import CLIENTS, Bench, running_kafka
from benchmarks.speed.figures import Comparison, Figure
from benchmarks.speed.files import training_seconds

STREAMS = ("sms_spam", "banking77")
MESSAGES = 1_000_000
AIMS = {"kafka-python": 0.75, "confluent": 0.6}

# A slow contender is measured on what it does in this long.
MAX_SECONDS = 10

# The contenders take turns, and each is given its best round.
ROUNDS = 3


def _rate(servers: str, messages: list[bytes], command: Callable[[Bench], list[str]]) -> float:
    bench = Bench(servers)
    bench.fill(messages)
    return bench.rate_of(command(bench), len(messages), MAX_SECONDS)


def _training_rate(messages: list[bytes]) -> float:
    with tempfile.NamedTemporaryFile(suffix=".jsonl") as file:
        Path(file.name).write_bytes(b"\n".join(messages))
        return len(messages) / training_seconds(Path(file.name))


def _round(servers: str, messages: list[bytes], labels: list[str]) -> dict[str, float]:
    rate = partial(_rate, servers, messages)
    rates = {"train": _training_rate(messages), "quix": rate(partial(Bench.quix, labels=labels))}
    for client in CLIENTS:
        rates[f"bare {client}"] = rate(partial(Bench.bare_loop, client=client))
        rates[client] = rate(partial(Bench.service, client=client))
    return rates


def compare_throughput(streams: dict[str, Path]) -> Iterator[Comparison]:
    names = [name for name in STREAMS if name in streams]
    if not names:
        print(f"\n`throughput` is left out: it runs on {' and '.join(STREAMS)} only.")
        return
    beside_limit, beside_quix = {client: [] for client in CLIENTS}, []
    with running_kafka() as servers:
        _rate(servers, [b"x" * 200] * MESSAGES, partial(Bench.bare_loop, client="confluent"))
        for name in names:  # The broker's JIT is now warm.
            lines = gzip.decompress(streams[name].read_bytes()).splitlines()
            messages = list(islice(cycle(lines), MESSAGES))
            labels = sorted({json.loads(line)["label"] for line in lines})
            rounds = [_round(servers, messages, labels) for _ in range(ROUNDS)]
            best = {contender: max(each[contender] for each in rounds) for contender in rounds[0]}
            for client in CLIENTS:
                limit, slower = min((best[f"bare {client}"], "bare loop"), (best["train"], "train"))
                beside_limit[client].append(Figure(f"{name} ({slower})", best[client], limit))
            beside_quix.append(Figure(name, best["confluent"], best["quix"]))
    unit, limit_name = "messages a second", "the slower of train and its bare loop"
    for client, figures in beside_limit.items():
        yield Comparison(f"The service with {client}", unit, limit_name, figures, aim=AIMS[client])
    yield Comparison(
        "The service with confluent", unit, "Quix and River", beside_quix, aim=20, has_mean=True
    )
