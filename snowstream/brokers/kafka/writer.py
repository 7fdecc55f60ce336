"""Transactions on Kafka."""

import time
import weakref
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Future
from functools import cache

from snowstream.brokers.interface import BrokerError, Outgoing, Partition
from snowstream.brokers.kafka.client import TopicRecords
from snowstream.brokers.kafka.cluster import Cluster, Handle

# Kafka drops an offset of a group without members once it has not been committed for
# offsets.retention.minutes, a week by default. So those of quiet partitions are committed again.
OFFSET_REFRESH_INTERVAL = 600.0


class KafkaWriter:
    """A `Writer` on Kafka: one transactional producer, closed at its first error."""

    def __init__(
        self,
        cluster: Cluster,
        transactional_id: str,
        group: str | None,
        max_batch_bytes: Callable[[str], int],
    ) -> None:
        self._cluster, self._id, self._group = cluster, transactional_id, group
        self._max_batch_bytes = cache(max_batch_bytes)
        self.is_spent = False
        self._offsets: dict[Partition, int] = {}
        self._refreshed_at = time.monotonic()
        self._handle = Handle(
            cluster, lambda health: cluster.client.producer(health, transactional_id, group)
        )
        # Or a writer that is merely dropped would leave its client's thread running.
        weakref.finalize(self, self._handle.close).atexit = False
        action = f"take the transactional id {transactional_id}"
        cluster.call(self._handle, action, lambda producer: producer.init_transactions())

    def commit(
        self,
        records: Mapping[str, Sequence[Outgoing]],
        offsets: Mapping[Partition, int] | None = None,
    ) -> None:
        if offsets and self._group is None:
            raise ValueError("a writer without a group cannot commit offsets")
        if self.is_spent or self._handle.is_closed:
            raise BrokerError(f"This writer cannot use the transactional id {self._id} again.")
        self._offsets.update(offsets or {})
        if time.monotonic() - self._refreshed_at > OFFSET_REFRESH_INTERVAL:
            offsets, self._refreshed_at = self._offsets, time.monotonic()
        writes = [
            TopicRecords(topic, list(outgoing), self._max_batch_bytes(topic))
            for topic, outgoing in records.items()
            if outgoing
        ]
        targets = [write.topic for write in writes] + [f"the group {self._group}"] * bool(offsets)
        action = f"commit as {self._id} to {', '.join(targets)}"
        self.is_spent = self._cluster.call(
            self._handle, action, lambda producer: producer.commit(writes, offsets or {})
        )

    def close(self) -> None:
        self.release()

    def release(self) -> Future[None]:
        return self._handle.close()
