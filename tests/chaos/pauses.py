"""How long output stops, beside a plain transactional producer on the same cluster.

One read_committed consumer times both, so its own failover counts against both alike.
"""

import json
import threading
import time
from bisect import bisect_right
from contextlib import ExitStack, closing, suppress
from itertools import pairwise
from typing import NamedTuple

from confluent_kafka import KafkaException, Producer
from confluent_kafka.admin import AdminClient, NewTopic

from tests.chaos import checker
from tests.chaos.fleet import PATIENCE
from tests.chaos.load import QUICK_FAILOVER, TICK
from tests.support.admin import wait_until

PLAIN = "plain"

# It writes to each in turn, and so needs every broker, as a shard does.
PLAIN_PARTITIONS = 3


class Pause(NamedTuple):
    """The longest silences during one fault, in seconds."""

    pipeline: float
    """Of the shard that was silent for longest."""
    plain: float


class PauseMeter(ExitStack):
    """While it is entered, the plain producer commits ten times a second."""

    def __init__(self, fleet):
        super().__init__()
        self._fleet, self._topic = fleet, f"{fleet.name}-plain"
        self._arrivals = {source: [] for source in (*range(fleet.shards), PLAIN)}
        self._stop = threading.Event()

    def __enter__(self):
        admin = AdminClient({"bootstrap.servers": self._fleet.servers, "log_level": 0})
        admin.create_topics([NewTopic(self._topic, PLAIN_PARTITIONS)])[self._topic].result()
        for work in (self._produce, self._watch):
            (thread := threading.Thread(target=work, daemon=True)).start()
            self.callback(thread.join)
        self.callback(self._stop.set)
        return self

    def wait_for_output(self, meanwhile=lambda: None):
        """Until each shard and the plain producer have delivered something that is new by now."""
        now = time.monotonic()

        def all_have():
            meanwhile()
            return all(each and each[-1][1] > now for each in self._arrivals.values())

        wait_until(all_have, PATIENCE)

    def longest_since(self, began):
        self.wait_for_output()

        def longest(arrivals):
            times = [arrived_at for arrived_at, _ in arrivals]
            during = times[max(0, bisect_right(times, began) - 1) :]
            return round(max((later - at for at, later in pairwise(during)), default=0), 2)

        pauses = {source: longest(arrivals) for source, arrivals in self._arrivals.items()}
        plain = pauses.pop(PLAIN)
        return Pause(max(pauses.values()), plain)

    def _produce(self):
        config = {"bootstrap.servers": self._fleet.servers, "transactional.id": self._topic}
        while not self._stop.is_set():
            with suppress(KafkaException):  # A new producer ends the transaction that failed.
                producer = Producer(config | QUICK_FAILOVER | {"retry.backoff.ms": 10})
                producer.init_transactions(PATIENCE)
                while not self._stop.wait(TICK):
                    producer.begin_transaction()
                    for partition in range(PLAIN_PARTITIONS):
                        producer.produce(self._topic, b"{}", partition=partition)
                    producer.commit_transaction(PATIENCE)

    def _watch(self):
        topics = (self._topic, f"{self._fleet.name}-predictions")
        options = QUICK_FAILOVER | {"fetch.wait.max.ms": 200, "enable.partition.eof": False}
        with closing(checker.bare_consumer(self._fleet.servers, "meter", options)) as consumer:
            consumer.assign(
                [
                    partition
                    for topic in topics
                    for partition in wait_until(lambda t=topic: checker.partitions_of(consumer, t))
                ]
            )
            while not self._stop.is_set():
                if (record := consumer.poll(TICK)) is not None and not record.error():
                    now = time.monotonic()
                    written_at = now - (time.time() - record.timestamp()[1] / 1000)
                    self._arrivals[self._source_of(record)].append((now, written_at))

    def _source_of(self, record):
        if record.topic() == self._topic:
            return PLAIN
        _, partition, _ = json.loads(record.value())["source"].split("/")
        return int(partition) % self._fleet.shards
