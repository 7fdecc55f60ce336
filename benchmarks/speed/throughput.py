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

# A slow contender is measured on what it does in this long.
MAX_SECONDS = 10


def _rate(servers: str, messages: list[bytes], command: Callable[[Bench], list[str]]) -> float:
    bench = Bench(servers)
    bench.fill(messages)
    return bench.rate_of(command(bench), len(messages), MAX_SECONDS)


def _training_rate(messages: list[bytes]) -> float:
    with tempfile.NamedTemporaryFile(suffix=".jsonl") as file:
        Path(file.name).write_bytes(b"\n".join(messages))
        return len(messages) / training_seconds(Path(file.name))


def compare_throughput(streams: dict[str, Path]) -> Iterator[Comparison]:
    beside_limit, beside_quix = [], []
    with running_kafka() as servers:
        _rate(servers, [b"x" * 200] * MESSAGES, partial(Bench.bare_loop, client="confluent"))
        for name in (name for name in STREAMS if name in streams):  # The broker's JIT is now warm.
            lines = gzip.decompress(streams[name].read_bytes()).splitlines()
            messages = list(islice(cycle(lines), MESSAGES))
            rate, training, ours = partial(_rate, servers, messages), _training_rate(messages), {}
            for client in CLIENTS:
                bare = rate(partial(Bench.bare_loop, client=client))
                ours[client] = rate(partial(Bench.service, client=client))
                limit, slower = min((bare, "bare loop"), (training, "train"))
                beside_limit.append(Figure(f"{name}, {client} ({slower})", ours[client], limit))
            labels = sorted({json.loads(line)["label"] for line in lines})
            quix = rate(partial(Bench.quix, labels=labels))
            beside_quix.append(Figure(name, ours["confluent"], quix))
    unit = "messages a second"
    yield Comparison("The service", unit, "the slower of `train` and a bare loop", beside_limit)
    yield Comparison("The service with confluent", unit, "Quix and River", beside_quix, True)
