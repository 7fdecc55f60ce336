"""Reading through kafka-python."""

import threading
from collections.abc import Collection, Mapping
from typing import Any

from kafka import KafkaConsumer, TopicPartition
from kafka.errors import (
    KafkaTimeoutError,
    LogTruncationError,
    OffsetOutOfRangeError,
    TopicAuthorizationFailedError,
)

from snowstream.brokers.interface import DEADLINE, Fetched, Partition
from snowstream.brokers.kafka.client import Arrival
from snowstream.brokers.kafka.failures import Code, Fault
from snowstream.brokers.kafka_python.committed import read_committed
from snowstream.brokers.kafka_python.internals import Fetches, metadata_of

# How long the broker holds a fetch for which it has nothing. A seek may have to wait that out.
BROKER_WAIT_MS = 100


class KafkaPythonConsumer:
    def __init__(self, consumer: KafkaConsumer, *, headers: bool) -> None:
        self._consumer, self._with_headers = consumer, headers
        self._fetches = Fetches(consumer, self._take)
        self._arrivals: dict[Partition, Arrival] = {}
        self._positions: dict[Partition, int] = {}
        self._is_fresh = False
        self._awaited: list[Any] = []
        self._has_answer = threading.Event()
        self._silence = 0.0
        metadata_of(consumer).add_listener(self._note_metadata)

    def start(self, positions: Mapping[Partition, int]) -> None:
        self._positions.update(positions)
        self._assign()
        for partition, offset in positions.items():
            self._consumer.seek(TopicPartition(*partition), offset)
        self._is_fresh = True

    def stop(self, partitions: Collection[Partition]) -> None:
        for partition in partitions:
            del self._positions[partition]
        self._assign()

    def fetch(self, timeout: float) -> dict[Partition, Arrival]:
        try:
            self._exchange(timeout)
        except OffsetOutOfRangeError as error:
            self._fail(error.args[0], Code.OFFSET_OUT_OF_RANGE, "it has no such offset")
        except LogTruncationError as error:
            self._fail(error.divergent_offsets, Code.OFFSET_OUT_OF_RANGE, "its log was cut back")
        except TopicAuthorizationFailedError as error:
            refused = [partition for partition in self._positions if partition[0] in error.args[0]]
            self._fail(refused, error.errno, type(error).__name__)
        arrivals, self._arrivals = self._arrivals, {}
        return arrivals

    def close(self) -> None:
        self._consumer.close(autocommit=False, timeout_ms=0)

    def _assign(self) -> None:
        self._consumer.assign([TopicPartition(*partition) for partition in self._positions])

    def _exchange(self, timeout: float) -> None:
        self._has_answer.clear()
        self._fetches.collect()
        if not self._arrivals:
            self._request()
            self._wait(timeout)
            self._fetches.collect()
        # At the end, a fetch sent ahead would bring one record and leave the next ones waiting.
        if not all(arrival.fetched.at_end for arrival in self._arrivals.values()):
            self._request()

    def _request(self) -> None:
        self._fetches.request(0 if self._is_fresh else BROKER_WAIT_MS)
        in_flight = self._fetches.in_flight()
        for fetch in in_flight:
            if fetch not in self._awaited:
                self._is_fresh = False
                # Not on failure: the next try would follow at once, and the next.
                fetch.add_callback(lambda _: self._has_answer.set())
        self._awaited = in_flight

    def _wait(self, timeout: float) -> None:
        """Only time spent here counts as silence: the caller may be busy for long."""
        if not self._has_answer.wait(timeout) and self._positions:
            self._silence += timeout
        if self._silence > DEADLINE:
            raise KafkaTimeoutError("it does not answer")

    def _take(self, source: TopicPartition, offset: int, answer: Any) -> tuple[int, int]:
        partition = Partition(*source)
        arrival, epoch = read_committed(answer, offset, with_headers=self._with_headers)
        if earlier := self._arrivals.get(partition):  # Two answers came since the last look.
            arrival.fetched.records[:0] = earlier.fetched.records
        self._arrivals[partition] = arrival
        self._positions[partition] = arrival.fetched.position
        self._silence = 0
        return arrival.fetched.position, epoch

    def _note_metadata(self, _: Any) -> None:
        """A first fetch has to wait for it."""
        if self._is_fresh:
            self._has_answer.set()

    def _fail(self, partitions: Collection[tuple[str, int]], code: int, text: str) -> None:
        for partition in self._positions.keys() & {Partition(*key) for key in partitions}:
            nothing = Arrival(Fetched([], self._positions[partition], at_end=False))
            arrival = self._arrivals.get(partition, nothing)
            self._arrivals[partition] = arrival._replace(fault=Fault(code, text))
