"""Reading from Kafka.

A client throws away what it has fetched ahead when a partition is paused. So a pause here only
buffers records, and fetching stops when the buffer is full.
"""

import time
from collections.abc import Collection, Mapping
from concurrent.futures import Future
from typing import NamedTuple

from snowstream.brokers.interface import BrokerError, Fetched, Partition
from snowstream.brokers.kafka.background import is_done_within
from snowstream.brokers.kafka.client import Consumer, FetchResult
from snowstream.brokers.kafka.cluster import Cluster, Handle
from snowstream.brokers.kafka.failures import Code, Fault
from snowstream.brokers.kafka.partition_checks import Describe, MissingPartitions
from snowstream.brokers.records import memory_size

# What is buffered for paused partitions, in all. One fetch may go over it.
MAX_BUFFERED_BYTES = 16 << 20

# A client waits in C, where no signal handler runs, so each wait is short.
MAX_FETCH_TIMEOUT = 0.1


class _Buffered(NamedTuple):
    """Records of one partition that have been fetched but not returned, and their size in bytes."""

    fetched: Fetched
    size: int


class KafkaReader:
    """A `Reader` on Kafka. It keeps the positions, so it can replace a consumer that fails."""

    def __init__(self, cluster: Cluster, describe: Describe, *, headers: bool) -> None:
        self._missing = MissingPartitions(describe)
        self._cluster, self._with_headers = cluster, headers
        self._handle = self._open()
        self._positions: dict[Partition, int] = {}
        """Where fetching goes on, which is past what is buffered."""
        self._fetching: set[Partition] = set()
        self._stale: set[Partition] = set()
        """Still fetched from where they were before a seek."""
        self._paused: frozenset[Partition] = frozenset()
        self._buffered: dict[Partition, _Buffered] = {}
        self._reported: dict[Partition, tuple[int, bool]] = {}
        self._faults: dict[Partition, Fault] = {}

    def seek(self, positions: Mapping[Partition, int]) -> None:
        self._positions.update(positions)
        self._stale.update(positions)
        for partition in positions:
            for known in (self._buffered, self._reported, self._faults):
                known.pop(partition, None)

    def pause(self, partitions: Collection[Partition]) -> None:
        self._paused = frozenset(partitions)

    def poll(self, timeout: float) -> dict[Partition, Fetched]:
        give_up_at = time.monotonic() + timeout
        for partition in self._missing.find(self._positions):
            self._faults[partition] = Fault(Code.OFFSET_OUT_OF_RANGE, "it does not exist")
        while True:
            left = max(0, give_up_at - time.monotonic())
            self._fetch(0 if self._buffered.keys() - self._paused else min(left, MAX_FETCH_TIMEOUT))
            if changes := self._take_changes():
                return changes
            if failed := self._faults.keys() - self._paused:
                partition = min(failed)
                action = f"read {partition} from offset {self._positions[partition]}"
                raise self._cluster.failure(self._faults[partition], action)
            if time.monotonic() >= give_up_at:
                return {}

    def close(self) -> None:
        self.release()

    def release(self) -> Future[None]:
        return self._handle.close()

    def _open(self) -> Handle[Consumer]:
        client, headers = self._cluster.client, self._with_headers
        return Handle(lambda health: client.consumer(health, headers=headers))

    def _fetch(self, timeout: float) -> None:
        handle = self._handle
        if handle.is_closed:
            raise BrokerError("The reader is closed.")
        failure: Fault | Exception | None = None
        try:
            if is_done_within(handle.opened, timeout):
                self._update_assignment(consumer := handle.opened.result())
                self._buffer(consumer.fetch(timeout))
        except Exception as error:
            failure = error
        if failure := handle.health.refusal or failure:
            # The next poll goes on from the same positions, with a client that has no history.
            handle.close()
            self._handle, self._fetching = self._open(), set()
            topics = sorted({partition.topic for partition in self._positions})
            raise self._cluster.failure(failure, f"read {', '.join(topics)}")

    def _update_assignment(self, consumer: Consumer) -> None:
        wanted = self._positions.keys() - self._faults.keys()
        if sum(buffered.size for buffered in self._buffered.values()) > MAX_BUFFERED_BYTES:
            wanted -= {
                p for p, buffered in self._buffered.items() if buffered.size and p in self._paused
            }
        # One that has been stopped stays so while it is paused.
        wanted -= self._paused - (self._fetching - self._stale)
        if unwanted := self._fetching - (wanted - self._stale):
            consumer.stop(unwanted)
        if missing := wanted - (self._fetching - unwanted):
            consumer.start({partition: self._positions[partition] for partition in missing})
        self._fetching, self._stale = wanted, set()

    def _buffer(self, results: Mapping[Partition, FetchResult]) -> None:
        for partition, (fetched, fault) in results.items():
            size = memory_size(fetched.records)
            if earlier := self._buffered.get(partition):
                earlier.fetched.records.extend(fetched.records)
                fetched = fetched._replace(records=earlier.fetched.records)
                size += earlier.size
            if fault:
                self._faults[partition] = fault
            if fetched.records or not fault:
                self._buffered[partition] = _Buffered(fetched, size)
                self._positions[partition] = fetched.position

    def _take_changes(self) -> dict[Partition, Fetched]:
        changes = {}
        for partition in self._buffered.keys() - self._paused:
            fetched = self._buffered.pop(partition).fetched
            if self._reported.get(partition) != (state := (fetched.position, fetched.at_end)):
                self._reported[partition] = state
                changes[partition] = fetched
        return changes
