"""Noticing that a partition which is being read is no more."""

import time
from collections.abc import Callable, Collection
from concurrent.futures import Future
from functools import partial

from snowstream.brokers.interface import Partition, Topic
from snowstream.brokers.kafka.background import in_background

# Clients wait in silence for a partition that does not exist, so metadata is checked this often.
METADATA_CHECK_INTERVAL = 1.0

Describe = Callable[[Collection[str]], dict[str, Topic]]


class MissingPartitions:
    """Finds missing partitions without ever waiting for the broker."""

    def __init__(self, describe: Describe) -> None:
        self._describe = describe
        self._call: Future[set[Partition]] | None = None
        self._due_at = time.monotonic() + METADATA_CHECK_INTERVAL
        self._absent: set[Partition] = set()

    def find(self, partitions: Collection[Partition]) -> set[Partition]:
        """Those absent twice running: a new topic may be unknown to one broker for a moment."""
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
