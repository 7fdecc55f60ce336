"""CPU seconds by shards and replicas, on Kafka: python -m benchmarks.scaling.cpu STREAM.jsonl.gz

The stream is repeated under new ids, and most of its labels are taken out. The replicas start and
settle first. Then the input, written in one transaction, appears all at once.
"""

import argparse
import gzip
import json
import os
import random
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing
from itertools import cycle, islice
from pathlib import Path

from confluent_kafka import Producer

from benchmarks.speed.bench import CLIENTS, running_kafka
from snowstream.brokers import BrokerSettings, connect
from snowstream.brokers.interface import Partition
from snowstream.journal.lookup import last_entry
from tests.support.commands import Replica, Workspace
from tests.support.kafka import unique_name


def messages_of(stream: Path, count: int, labelled: float) -> Iterator[tuple[bytes, bytes]]:
    rows = list(map(json.loads, gzip.decompress(stream.read_bytes()).splitlines()))
    chance = random.Random(0)
    for number, row in enumerate(islice(cycle(rows), count)):
        message = row | {"id": str(number)}
        if chance.random() >= labelled:
            del message["label"]
        yield b"%d" % number, json.dumps(message).encode()


def cpu_seconds(replica: Replica) -> float:
    """Of all its threads, and of the children that it has waited for."""
    fields = Path(f"/proc/{replica.pid}/stat").read_text().rpartition(")")[2].split()
    return sum(map(int, fields[11:15])) / os.sysconf("SC_CLK_TCK")


def is_settled(replicas: list[Replica], shards: int) -> bool:
    held = [replica.samples("caught_up") for replica in replicas]
    is_even = all(len(samples) == shards // len(replicas) for samples in held)
    return is_even and all(x.labels["role"] == "serving" for samples in held for x in samples)


def wait_until_done(settings: BrokerSettings, name: str, shards: int, count: int) -> None:
    """Until all the input is answered, and every shard has taken every lesson."""
    inputs = [Partition(f"{name}-examples", shard) for shard in range(shards)]
    with closing(connect(settings)) as broker:
        while sum(broker.group_offsets(name, inputs).values()) < count:
            time.sleep(0.1)
        journals = [Partition(f"{name}-journal", shard) for shard in range(shards)]
        while len({tuple(last_entry(broker, each).entry.lessons) for each in journals}) > 1:
            time.sleep(0.1)


def measure(
    servers: str, client: str, messages: list[tuple[bytes, bytes]], shards: int, replica_count: int
) -> tuple[list[float], float]:
    name = unique_name("scaling")
    broker = {"servers": servers, "client": client}
    config = {"name": name, "broker": broker, "shards": shards, "standbys": 0}
    with tempfile.TemporaryDirectory() as folder, Workspace(Path(folder), config) as workspace:
        replicas = [workspace.start(snapshots__path=f"disk{n}") for n in range(replica_count)]
        while not is_settled(replicas, shards):
            time.sleep(1)
        producer = Producer(
            {
                "bootstrap.servers": servers,
                "transactional.id": name,
                "transaction.timeout.ms": 600_000,
            }
        )
        producer.init_transactions()
        producer.begin_transaction()
        for number, (key, value) in enumerate(messages):
            producer.produce(f"{name}-examples", value, key)
            if number % 50_000 == 0:
                producer.flush()
        producer.flush()
        before, began = list(map(cpu_seconds, replicas)), time.monotonic()
        producer.commit_transaction()
        wait_until_done(BrokerSettings(**broker), name, shards, len(messages))
        used = [cpu_seconds(each) - start for each, start in zip(replicas, before, strict=True)]
        return used, time.monotonic() - began


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("stream", type=Path, help="JSON Lines, gzipped, with labels")
    parser.add_argument("--client", choices=CLIENTS, nargs="+", default=CLIENTS)
    parser.add_argument("--messages", type=int, default=1_000_000)
    parser.add_argument("--labelled", type=float, default=0.05)
    parser.add_argument(
        "--fleets", nargs="+", default=["1x1", "4x1", "4x4"], help="SHARDSxREPLICAS"
    )
    options = parser.parse_args()
    messages = list(messages_of(options.stream, options.messages, options.labelled))
    with running_kafka() as servers:
        for client in options.client:
            for fleet in options.fleets:
                seconds, wall = measure(servers, client, messages, *map(int, fleet.split("x")))
                listed = ", ".join(f"{each:.2f}" for each in seconds)
                print(f"{client}, {fleet}: {listed} CPU seconds in {wall:.0f} s", flush=True)


if __name__ == "__main__":
    main()
