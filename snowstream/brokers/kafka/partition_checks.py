"""Periodic checks for the two cases in which a consumer waits for ever without an error."""

import time
from collections.abc import Callable, Collection, Mapping
from concurrent.futures import Future
from functools import partial
from typing import Generic, TypeVar

from snowstream.brokers.interface import BrokerError, Partition, Topic
from snowstream.brokers.kafka.background import in_background

# Seconds between two checks. A partition is reported when it has failed two in a row.
METADATA_CHECK_INTERVAL = 1.0
LAG_CHECK_INTERVAL = 3.0

Describe = Callable[[Collection[str]], dict[str, Topic]]
EndOffsets = Callable[[Collection[Partition]], dict[Partition, int]]
_Position = tuple[Partition, int]

T = TypeVar("T")


class _Repeated(Generic[T]):
    """A check that is made in the background, so that nobody waits for the broker."""

    def __init__(self, interval: float) -> None:
        self._interval, self._due_at = interval, time.monotonic() + interval
        self._call: Future[set[T]] | None = None
        self._failed: set[T] = set()

    def failed_twice(self, check: Callable[[], set[T]]) -> set[T]:
        """Starts the check if it is due. At its end, gives what it and the one before found."""
        if self._call is None:
            if time.monotonic() > self._due_at:
                self._call = in_background(check)
        elif self._call.done():
            call, self._call = self._call, None
            self._due_at = time.monotonic() + self._interval
            before, self._failed = self._failed, call.result()
            return before & self._failed
        return set()


class MissingPartitions:
    """Finds partitions that no longer exist. One broker may learn of a new topic a moment late."""

    def __init__(self, describe: Describe) -> None:
        self._describe, self._check = describe, _Repeated[Partition](METADATA_CHECK_INTERVAL)

    def find(self, partitions: Collection[Partition]) -> set[Partition]:
        wanted = set(partitions)
        return wanted & self._check.failed_twice(partial(self._find_absent, wanted))

    def _find_absent(self, partitions: set[Partition]) -> set[Partition]:
        topics = self._describe({partition.topic for partition in partitions})
        counts = {name: topic.partition_count for name, topic in topics.items()}
        return {p for p in partitions if p.number >= counts.get(p.topic, 0)}


class StalledPartitions:
    """Finds a partition whose position stays behind its end.

    librdkafka takes a malformed record for a truncated response, and fetches it again for ever.
    """

    def __init__(self, end_offsets: EndOffsets) -> None:
        self._end_offsets, self._check = end_offsets, _Repeated[_Position](LAG_CHECK_INTERVAL)

    def find(
        self, partitions: Collection[Partition], positions: Mapping[Partition, int]
    ) -> Partition | None:
        """Call it when a fetch of these partitions has returned nothing."""
        now = {(partition, positions[partition]) for partition in partitions}
        stalled = now & self._check.failed_twice(partial(self._find_lagging, now))
        return min(stalled)[0] if stalled else None

    def _find_lagging(self, positions: set[_Position]) -> set[_Position]:
        try:
            ends = self._end_offsets([partition for partition, _ in positions])
        except BrokerError:
            return set()  # An outage or a missing partition, which the other check reports.
        return {(partition, at) for partition, at in positions if at < ends[partition]}
