"""A consumer group, seen through a consumer that never joins it."""

from collections.abc import Collection
from typing import Any

from confluent_kafka import Consumer, KafkaError, KafkaException, TopicPartition

from snowstream.brokers.interface import DEADLINE, Partition

FIRST_TIMEOUT = 0.05


class GroupView:
    """Reads a group's committed offsets and metadata, without joining the group."""

    def __init__(self, config: dict[str, Any], group: str) -> None:
        self._group = group
        # With read_committed, a request for the offsets would wait for open transactions.
        own = {"group.id": group, "isolation.level": "read_uncommitted"}
        self._consumer = Consumer(config | own)

    def offsets(self, partitions: Collection[Partition]) -> dict[Partition, int]:
        """A refusal shows only between attempts, so the timeout starts short, and doubles."""
        wanted, timeout = [TopicPartition(*partition) for partition in partitions], FIRST_TIMEOUT
        while True:
            try:
                found = self._consumer.committed(wanted, timeout)
                return {Partition(entry.topic, entry.partition): entry.offset for entry in found}
            except KafkaException as error:
                if (event := self._consumer.poll(0)) is not None:
                    raise KafkaException(event.error()) from None
                if error.args[0].code() != KafkaError._TIMED_OUT or timeout > DEADLINE / 2:
                    raise
            timeout *= 2

    def metadata(self) -> object:
        """What a transaction needs to store offsets for a group without members.

        A producer that finds no coordinator three times running hangs for good, as it would on a
        new cluster. So this waits until the coordinator answers a request, about any partition.
        """
        self.offsets([Partition(self._group, 0)])
        return self._consumer.consumer_group_metadata()

    def close(self) -> None:
        self._consumer.close()
