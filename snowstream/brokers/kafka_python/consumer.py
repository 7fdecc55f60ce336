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

from snowstream.brokers.interface import Fetched, Partition
from snowstream.brokers.kafka.client import BAD_HEADER, Damage, FetchResult, deadline_for
from snowstream.brokers.kafka.failures import Code, Fault
from snowstream.brokers.kafka_python.committed import read_committed
from snowstream.brokers.kafka_python.internals import RawFetcher, metadata_of

# How long the broker holds a fetch for which it has nothing. A seek may have to wait that out.
FETCH_MAX_WAIT_MS = 100


class KafkaPythonConsumer:
    """A `Consumer` on kafka-python. The client sends the fetches, and this decodes them."""

    def __init__(self, consumer: KafkaConsumer, *, headers: bool) -> None:
        self._consumer, self._with_headers = consumer, headers
        self._fetcher = RawFetcher(consumer, self._take)
        self._results: dict[Partition, FetchResult] = {}
        self._positions: dict[Partition, int] = {}
        self._has_sought = False
        self._in_flight: list[Any] = []
        self._has_response = threading.Event()
        self._unanswered_seconds = 0.0
        metadata_of(consumer).add_listener(self._note_metadata)

    def start(self, positions: Mapping[Partition, int]) -> None:
        self._positions.update(positions)
        self._assign()
        for partition, offset in positions.items():
            self._consumer.seek(TopicPartition(*partition), offset)
        self._has_sought = True

    def stop(self, partitions: Collection[Partition]) -> None:
        for partition in partitions:
            del self._positions[partition]
        self._assign()

    def fetch(self, timeout: float) -> dict[Partition, FetchResult]:
        try:
            self._exchange(timeout)
        except OffsetOutOfRangeError as error:
            self._fail(error.args[0], Code.OFFSET_OUT_OF_RANGE, "it has no such offset")
        except LogTruncationError as error:
            self._fail(error.divergent_offsets, Code.OFFSET_OUT_OF_RANGE, "its log was cut back")
        except TopicAuthorizationFailedError as error:
            refused = [partition for partition in self._positions if partition[0] in error.args[0]]
            self._fail(refused, error.errno, type(error).__name__)
        results, self._results = self._results, {}
        return results

    def close(self) -> None:
        self._consumer.close(autocommit=False, timeout_ms=0)

    def _assign(self) -> None:
        self._consumer.assign([TopicPartition(*partition) for partition in self._positions])

    def _exchange(self, timeout: float) -> None:
        self._has_response.clear()
        self._fetcher.collect()
        if not self._results:
            self._request()
            self._wait(timeout)
            self._fetcher.collect()
        # At the end, a fetch sent ahead would bring one record and leave the next ones waiting.
        if not all(result.fetched.at_end for result in self._results.values()):
            self._request()

    def _request(self) -> None:
        self._fetcher.request(0 if self._has_sought else FETCH_MAX_WAIT_MS)
        in_flight = self._fetcher.in_flight()
        for fetch in in_flight:
            if fetch not in self._in_flight:
                self._has_sought = False
                # Not on failure: the next try would follow at once, and the next.
                fetch.add_callback(lambda _: self._has_response.set())
        self._in_flight = in_flight

    def _wait(self, timeout: float) -> None:
        """Only time spent here counts towards the deadline: the caller may be busy for long."""
        if not self._has_response.wait(timeout) and self._positions:
            self._unanswered_seconds += timeout
        if self._unanswered_seconds > deadline_for(len(metadata_of(self._consumer).brokers())):
            raise KafkaTimeoutError("it does not answer")

    def _take(self, source: TopicPartition, offset: int, response: Any) -> tuple[int, int]:
        partition = Partition(*source)
        if response.error_code == Code.CORRUPT_MESSAGE:
            nothing = Fetched([], offset, at_end=False)
            result, epoch = FetchResult(nothing, damage=Damage(BAD_HEADER)), -1
        else:
            result, epoch = read_committed(response, offset, with_headers=self._with_headers)
        if earlier := self._results.get(partition):  # Two responses came since the last fetch.
            result.fetched.records[:0] = earlier.fetched.records
        self._results[partition] = result
        self._positions[partition] = result.fetched.position
        self._unanswered_seconds = 0
        return result.fetched.position, epoch

    def _note_metadata(self, _: Any) -> None:
        """The first fetch after a seek can be sent only once metadata has come."""
        if self._has_sought:
            self._has_response.set()

    def _fail(self, partitions: Collection[tuple[str, int]], code: int, text: str) -> None:
        for partition in self._positions.keys() & {Partition(*key) for key in partitions}:
            nothing = FetchResult(Fetched([], self._positions[partition], at_end=False))
            result = self._results.get(partition, nothing)
            self._results[partition] = result._replace(fault=Fault(code, text))
