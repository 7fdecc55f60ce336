"""Reading from Kafka.

A client throws away what it has fetched ahead when a partition is paused. So a pause here only
holds records back, and fetching stops when too many are held.
"""

import time
from collections.abc import Collection, Mapping
from concurrent.futures import Future
from typing import NamedTuple

from snowstream.brokers.interface import BrokerError, Fetched, Partition
from snowstream.brokers.kafka.client import Arrival, Consumer
from snowstream.brokers.kafka.cluster import Cluster, Handle
from snowstream.brokers.kafka.failures import Code, Fault
from snowstream.brokers.kafka.roll_call import Describe, RollCall
from snowstream.brokers.kafka.watch import is_done_within
from snowstream.brokers.records import memory_size

# What is held for paused partitions, in all. One fetch may go over it.
MAX_HELD_BYTES = 16 << 20

# A client waits in C, where no signal handler runs, so it waits in short turns.
FETCH_TURN = 0.1


class _Held(NamedTuple):
    fetched: Fetched
    size: int


class KafkaReader:
    def __init__(self, cluster: Cluster, describe: Describe, *, headers: bool) -> None:
        self._roll_call = RollCall(describe)
        self._cluster, self._with_headers = cluster, headers
        self._handle = self._open()
        self._positions: dict[Partition, int] = {}
        """Where fetching goes on, which is past what is held."""
        self._fetching: set[Partition] = set()
        self._stale: set[Partition] = set()
        """Still fetched from where they were before a seek."""
        self._paused: frozenset[Partition] = frozenset()
        self._held: dict[Partition, _Held] = {}
        self._reported: dict[Partition, tuple[int, bool]] = {}
        self._faults: dict[Partition, Fault] = {}

    def seek(self, positions: Mapping[Partition, int]) -> None:
        self._positions.update(positions)
        self._stale.update(positions)
        for partition in positions:
            for known in (self._held, self._reported, self._faults):
                known.pop(partition, None)

    def pause(self, partitions: Collection[Partition]) -> None:
        self._paused = frozenset(partitions)

    def poll(self, timeout: float) -> dict[Partition, Fetched]:
        give_up_at = time.monotonic() + timeout
        for partition in self._roll_call.missing(self._positions):
            self._faults[partition] = Fault(Code.OFFSET_OUT_OF_RANGE, "it does not exist")
        while True:
            left = max(0, give_up_at - time.monotonic())
            self._fetch(0 if self._held.keys() - self._paused else min(left, FETCH_TURN))
            if changes := self._take_changes():
                return changes
            if failed := self._faults.keys() - self._paused:
                partition = min(failed)
                doing = f"read {partition} from offset {self._positions[partition]}"
                raise self._cluster.failure(self._faults[partition], doing)
            if time.monotonic() >= give_up_at:
                return {}

    def close(self) -> None:
        self.release()

    def release(self) -> Future[None]:
        return self._handle.close()

    def _open(self) -> Handle[Consumer]:
        client, headers = self._cluster.client, self._with_headers
        return Handle(lambda watch: client.consumer(watch, headers=headers))

    def _fetch(self, timeout: float) -> None:
        handle = self._handle
        if handle.is_closed:
            raise BrokerError("The reader is closed.")
        failure: Fault | Exception | None = None
        try:
            if is_done_within(handle.opened, timeout):
                self._steer(consumer := handle.opened.result())
                self._hold(consumer.fetch(timeout))
        except Exception as error:
            failure = error
        if failure := handle.watch.refusal or failure:
            # The next poll goes on from the same positions, with a client that has no history.
            handle.close()
            self._handle, self._fetching = self._open(), set()
            topics = sorted({partition.topic for partition in self._positions})
            raise self._cluster.failure(failure, f"read {', '.join(topics)}")

    def _steer(self, consumer: Consumer) -> None:
        wanted = self._positions.keys() - self._faults.keys()
        if sum(held.size for held in self._held.values()) > MAX_HELD_BYTES:
            wanted -= {p for p, held in self._held.items() if held.size and p in self._paused}
        # One that has been stopped stays so while it is paused.
        wanted -= self._paused - (self._fetching - self._stale)
        if unwanted := self._fetching - (wanted - self._stale):
            consumer.stop(unwanted)
        if missing := wanted - (self._fetching - unwanted):
            consumer.start({partition: self._positions[partition] for partition in missing})
        self._fetching, self._stale = wanted, set()

    def _hold(self, arrivals: Mapping[Partition, Arrival]) -> None:
        for partition, (fetched, fault) in arrivals.items():
            size = memory_size(fetched.records)
            if earlier := self._held.get(partition):
                earlier.fetched.records.extend(fetched.records)
                fetched = fetched._replace(records=earlier.fetched.records)
                size += earlier.size
            if fault:
                self._faults[partition] = fault
            if fetched.records or not fault:
                self._held[partition] = _Held(fetched, size)
                self._positions[partition] = fetched.position

    def _take_changes(self) -> dict[Partition, Fetched]:
        changes = {}
        for partition in self._held.keys() - self._paused:
            fetched = self._held.pop(partition).fetched
            if self._reported.get(partition) != (state := (fetched.position, fetched.at_end)):
                self._reported[partition] = state
                changes[partition] = fetched
        return changes
