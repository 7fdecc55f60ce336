"""Reading from Kafka.

A client throws away what it has fetched ahead when a partition is paused. So a pause here only
buffers records, and fetching stops when the buffer is full.
"""

import time
from collections.abc import Collection, Mapping
from concurrent.futures import Future
from functools import partial
from typing import NamedTuple

from snowstream.brokers.interface import DEADLINE, BrokerError, CorruptBatch, Fetched, Partition
from snowstream.brokers.kafka.background import POLL_INTERVAL, in_background, is_done_within
from snowstream.brokers.kafka.client import Consumer, FetchResult
from snowstream.brokers.kafka.cluster import Cluster, Handle
from snowstream.brokers.kafka.corruption import BatchInspection
from snowstream.brokers.kafka.failures import Code, Fault
from snowstream.brokers.kafka.partition_checks import (
    Describe,
    EndOffsets,
    MissingPartitions,
    StalledPartitions,
)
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

    def __init__(
        self, cluster: Cluster, describe: Describe, end_offsets: EndOffsets, *, headers: bool
    ) -> None:
        self._missing = MissingPartitions(describe)
        self._stalled = StalledPartitions(end_offsets)
        self._end_offsets = end_offsets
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
        self._faults: dict[Partition, Fault | CorruptBatch] = {}
        self._suspects: dict[Partition, Future[FetchResult | CorruptBatch] | None] = {}
        """Stopped at a batch that may be corrupt, with the inspection if it has started."""

    def seek(self, positions: Mapping[Partition, int]) -> None:
        self._positions.update(positions)
        self._stale.update(positions)
        for partition in positions:
            for known in (self._buffered, self._reported, self._faults, self._suspects):
                known.pop(partition, None)

    def pause(self, partitions: Collection[Partition]) -> None:
        self._paused = frozenset(partitions)

    def poll(self, timeout: float) -> dict[Partition, Fetched]:
        give_up_at = time.monotonic() + timeout
        for partition in self._missing.find(self._positions):
            self._faults[partition] = Fault(Code.OFFSET_OUT_OF_RANGE, "it does not exist")
        while True:
            self._inspect_suspects()
            left = max(0, give_up_at - time.monotonic())
            self._fetch(0 if self._buffered.keys() - self._paused else min(left, MAX_FETCH_TIMEOUT))
            if changes := self._take_changes():
                return changes
            if failed := self._faults.keys() - self._paused:
                partition = min(failed)
                action = f"read {partition} from offset {self._positions[partition]}"
                fault = self._faults[partition]
                if isinstance(fault, CorruptBatch):
                    raise CorruptBatch(*fault.args)  # A new one, or its traceback would grow.
                raise self._cluster.failure(fault, action)
            if time.monotonic() >= give_up_at:
                return {}

    def close(self) -> None:
        self.release()

    def release(self) -> Future[None]:
        return self._handle.close()

    def _open(self) -> Handle[Consumer]:
        client, headers = self._cluster.client, self._with_headers
        return Handle(self._cluster, lambda health: client.consumer(health, headers=headers))

    def _fetch(self, timeout: float) -> None:
        handle = self._handle
        if handle.is_closed:
            raise BrokerError("The reader is closed.")
        failure: Fault | Exception | None = None
        results: dict[Partition, FetchResult] = {}
        try:
            if is_done_within(handle.opened, timeout):
                self._update_assignment(consumer := handle.opened.result())
                self._buffer(results := consumer.fetch(timeout))
        except Exception as error:
            failure = error
            if (fault := self._cluster.client.fault_of(error)).code == Code.BUG:
                handle.health.record_fault(fault)
        if handle.is_closed:  # By another thread, in the middle of this fetch.
            raise BrokerError("The reader is closed.")
        if failure := handle.health.fatal or failure:
            # The next poll goes on from the same positions, with a client that has no history.
            handle.close()
            self._handle, self._fetching = self._open(), set()
            topics = sorted({partition.topic for partition in self._positions})
            raise self._cluster.failure(failure, f"read {', '.join(topics)}")
        if not results and (stalled := self._stalled.find(self._fetching, self._positions)):
            self._suspects[stalled] = None

    def _inspect_suspects(self) -> None:
        """Inspect one partition at a time, in the background, since each probe opens a client."""
        for partition, inspection in self._suspects.items():
            if inspection is None:
                inspect = partial(self._inspect, partition, self._positions[partition])
                self._suspects[partition] = in_background(inspect)
            elif inspection.done():
                del self._suspects[partition]
                self._stale.add(partition)
                outcome = inspection.result()  # After an outage, it is fetched and suspected anew.
                if isinstance(outcome, CorruptBatch):
                    assert outcome.start == self._positions[partition]
                    self._faults[partition] = outcome
                else:
                    self._buffer({partition: outcome})
            return

    def _inspect(self, partition: Partition, start: int) -> FetchResult | CorruptBatch:
        end = self._end_offsets([partition])[partition]
        return BatchInspection(partition, end, partial(self._probe, partition)).inspect(start)

    def _probe(self, partition: Partition, offset: int) -> FetchResult:
        if self._handle.is_closed:
            raise BrokerError("The reader is closed.")
        action = f"read {partition} from offset {offset}"
        client, headers = self._cluster.client, self._with_headers
        handle = Handle(self._cluster, lambda health: client.probe(health, headers=headers))
        give_up_at = time.monotonic() + DEADLINE
        # Each call is short, since a consumer must not be closed in the middle of one.
        self._cluster.call(handle, action, lambda probe: probe.start({partition: offset}))
        try:
            while time.monotonic() < give_up_at:
                results = self._cluster.call(
                    handle, action, lambda probe: probe.fetch(POLL_INTERVAL)
                )
                if partition in results:
                    return results[partition]
            raise self._cluster.no_answer(handle.health, action)
        finally:
            handle.close()

    def _update_assignment(self, consumer: Consumer) -> None:
        wanted = self._positions.keys() - self._faults.keys() - self._suspects.keys()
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
        for partition, (fetched, fault, damage) in results.items():
            assert fetched.position >= self._positions[partition], (partition, fetched.position)
            size = memory_size(fetched.records)
            if earlier := self._buffered.get(partition):
                earlier.fetched.records.extend(fetched.records)
                fetched = fetched._replace(records=earlier.fetched.records)
                size += earlier.size
            if fault:
                self._faults[partition] = fault
            elif damage:
                self._suspects[partition] = None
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
