"""Periodic checks for the two cases in which a consumer waits for ever without an error."""

import time
from collections.abc import Callable, Collection, Mapping
from concurrent.futures import Future
from functools import partial

from snowstream.brokers.interface import BrokerError, Partition, Topic
from snowstream.brokers.kafka.background import in_background

# Seconds between two checks. A partition is reported when it has failed two in a row.
METADATA_CHECK_INTERVAL = 1.0
LAG_CHECK_INTERVAL = 3.0

Describe = Callable[[Collection[str]], dict[str, Topic]]
EndOffsets = Callable[[Collection[Partition]], dict[Partition, int]]


class MissingPartitions:
    """Finds partitions that no longer exist, without ever waiting for the broker."""

    def __init__(self, describe: Describe) -> None:
        self._describe = describe
        self._call: Future[set[Partition]] | None = None
        self._due_at = time.monotonic() + METADATA_CHECK_INTERVAL
        self._absent: set[Partition] = set()

    def find(self, partitions: Collection[Partition]) -> set[Partition]:
        """Those absent twice in a row: a new topic may be unknown to one broker for a moment."""
        if self._call is None:
            if time.monotonic() > self._due_at:
                self._call = in_background(partial(self._find_absent, set(partitions)))
        elif self._call.done():
            call, self._call = self._call, None
            self._due_at = time.monotonic() + METADATA_CHECK_INTERVAL
            before, self._absent = self._absent, call.result()
            return before & self._absent & set(partitions)
        return set()

    def _find_absent(self, partitions: set[Partition]) -> set[Partition]:
        topics = self._describe({partition.topic for partition in partitions})
        counts = {name: topic.partition_count for name, topic in topics.items()}
        return {p for p in partitions if p.number >= counts.get(p.topic, 0)}


class StalledPartitions:
    """Finds a partition whose position stays behind its end, without waiting for the broker.

    librdkafka takes a malformed record for a truncated response, and fetches it again for ever.
    """

    def __init__(self, end_offsets: EndOffsets) -> None:
        self._end_offsets = end_offsets
        self._call: Future[dict[Partition, int]] | None = None
        self._due_at = time.monotonic() + LAG_CHECK_INTERVAL
        self._lagging: dict[Partition, int] = {}

    def find(
        self, partitions: Collection[Partition], positions: Mapping[Partition, int]
    ) -> Partition | None:
        """Call it when a fetch of these partitions has returned nothing."""
        if self._call is None:
            if time.monotonic() > self._due_at:
                fetched = {partition: positions[partition] for partition in partitions}
                self._call = in_background(partial(self._find_lagging, fetched))
        elif self._call.done():
            call, self._call = self._call, None
            self._due_at = time.monotonic() + LAG_CHECK_INTERVAL
            before, self._lagging = self._lagging, call.result()
            for partition, position in before.items() & self._lagging.items():
                if partition in partitions and positions[partition] == position:
                    return partition
        return None

    def _find_lagging(self, positions: dict[Partition, int]) -> dict[Partition, int]:
        try:
            ends = self._end_offsets(positions)
        except BrokerError:
            return {}  # An outage or a missing partition, which the other check reports.
        return {p: position for p, position in positions.items() if position < ends[p]}
