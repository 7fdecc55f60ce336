"""From an input's timestamp to its committed prediction, at a steady rate."""

import gzip
import time
from collections.abc import Iterator
from contextlib import closing
from itertools import cycle
from pathlib import Path
from statistics import median, quantiles

from benchmarks.speed.bench import CLIENTS, Bench, running_kafka
from benchmarks.speed.figures import Comparison, Figure

RATE = 1000
WARM_UP_MESSAGES = 2 * RATE
MESSAGES = 6 * RATE
ROUNDS = 2


def _latencies(bench: Bench, command: list[str], lines: list[bytes]) -> list[float]:
    """In milliseconds. Each key holds the time at which its message was sent."""
    producer, messages, latencies = bench.producer(**{"linger.ms": 0}), cycle(lines), []
    with bench.running(command), closing(bench.watcher()) as watcher:
        producer.produce(bench.examples, next(messages), b"0")
        if watcher.poll(60) is None:
            raise RuntimeError(f"{command} does not answer")
        began, sent, total = time.perf_counter(), 0, WARM_UP_MESSAGES + MESSAGES
        while len(latencies) < total:
            while sent < min(total, (time.perf_counter() - began) * RATE):
                producer.produce(bench.examples, next(messages), b"%f" % time.perf_counter())
                sent += 1
            producer.poll(0)
            for answer in watcher.consume(RATE, 1 / RATE):
                latencies.append(1000 * (time.perf_counter() - float(answer.key())))
    return latencies[WARM_UP_MESSAGES:]


def compare_latency(streams: dict[str, Path]) -> Iterator[Comparison]:
    lines = gzip.decompress(next(iter(streams.values())).read_bytes()).splitlines()
    figures = []
    with running_kafka() as servers:
        warm_up = Bench(servers)  # For the broker's JIT.
        _latencies(warm_up, warm_up.bare_loop("confluent"), lines)
        for client in CLIENTS:
            ours, theirs = [], []
            for command, latencies in [(Bench.service, ours), (Bench.bare_loop, theirs)] * ROUNDS:
                bench = Bench(servers)
                latencies += _latencies(bench, command(bench, client), lines)
            figures.append(Figure(f"{client}, median", median(ours), median(theirs)))
            figures.append(
                Figure(f"{client}, p99", *(quantiles(x, n=100)[-1] for x in (ours, theirs)))
            )
    yield Comparison("Latency (less is better)", "milliseconds", "a bare loop", figures)
