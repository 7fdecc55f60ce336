"""The service on a registry's Avro and Protobuf, beside the same messages in JSON."""

import os
from collections.abc import Iterator
from itertools import cycle, islice
from pathlib import Path

from benchmarks.speed.bench import Bench, running_kafka
from benchmarks.speed.figures import Comparison, Figure
from tests.support.registries import MockRegistry
from tests.support.serializers import Producer, plain_record, twins

MESSAGES = 200_000
DISTINCT_MESSAGES = 20_000
MAX_SECONDS = 10

# The formats take turns, and each is given its best round.
ROUNDS = 2

Pairs = list[tuple[bytes, bytes]]


def _cpu_seconds(pid: int) -> float:
    """The wall's clock would add the same waits for Kafka to each format, and flatter the ratio."""
    user, system = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:13]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")


def _rate(servers: str, records: Pairs, settings: list[str]) -> float:
    bench = Bench(servers)
    producer = bench.producer()
    for number, (key, value) in enumerate(islice(cycle(records), MESSAGES)):
        producer.produce(bench.examples, value, key)
        if number % 50_000 == 0:
            producer.flush()
    producer.flush()
    command = [*bench.service("confluent"), *(f"--set={each}" for each in settings)]
    return bench.rate_of(command, MESSAGES, MAX_SECONDS, _cpu_seconds)


def compare_formats(_: dict[str, Path]) -> Iterator[Comparison]:
    """On generated tickets, which are short, and have a framed key, a time and an amount."""
    messages = twins(DISTINCT_MESSAGES, version=2)
    with running_kafka() as servers, MockRegistry() as registry:
        cases = {"plain": ([plain_record(each)[:2] for each in messages], [])}
        for kind, name in {"avro": "Avro", "protobuf": "Protobuf", "json": "JSON Schema"}.items():
            producer = Producer(registry.url, kind, kind, version=2)
            records = [producer.record(each)[:2] for each in messages]
            cases[name] = records, [f"registry.url={registry.url}"]
        cases["Avro, answered in Avro"] = (
            cases["Avro"][0],
            [*cases["Avro"][1], "output.format=avro"],
        )
        rounds = [{name: _rate(servers, *cases[name]) for name in cases} for _ in range(ROUNDS)]
    best = {name: max(each[name] for each in rounds) for name in cases}
    plain = best.pop("plain")
    figures = [Figure(name, rate, plain) for name, rate in best.items()]
    yield Comparison("A registry's messages", "messages a CPU second", "plain JSON", figures)
