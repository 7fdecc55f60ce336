"""A group's member through confluent-kafka."""

import time

from confluent_kafka import OFFSET_END, Consumer, KafkaException, TopicPartition

from snowstream.brokers.confluent.faults import fault_of
from snowstream.brokers.kafka.client import Assignment
from snowstream.brokers.kafka.health import Health

JOIN_TIMEOUT = 4.0
LEAVE_TIMEOUT = 3.0
LEAVE_POLL_INTERVAL = 0.005


class ConfluentMember:
    """A `Member` on confluent-kafka. It pauses the partitions that it is assigned."""

    def __init__(
        self, consumer: Consumer, health: Health, topic: str, session_timeout: float
    ) -> None:
        self._consumer, self._health, self._session_timeout = consumer, health, session_timeout
        self._assigned: set[int] = set()
        self._member_at = time.monotonic()
        consumer.subscribe(
            [topic], on_assign=self._on_assign, on_revoke=self._on_revoke, on_lost=self._on_revoke
        )

    def poll(self) -> Assignment:
        while (event := self._consumer.poll(0)) is not None:
            if error := event.error():
                if error.fatal():
                    raise KafkaException(error)
                self._health.record_fault(fault_of(error))
        # The client times its session itself. It then drops its member id and its partitions.
        if self._consumer.memberid():
            self._member_at = time.monotonic()
        return Assignment(frozenset(self._assigned), self._member_at + self._session_timeout)

    def close(self) -> None:
        """A static member leaves the group when it unsubscribes, but not when it is closed.

        Nor can it leave before a join is answered. The group would keep its place for a session.
        """
        self._poll_until(JOIN_TIMEOUT, is_member=True)
        self._consumer.unsubscribe()
        self._poll_until(LEAVE_TIMEOUT, is_member=False)
        self._consumer.close()

    def _poll_until(self, timeout: float, *, is_member: bool) -> None:
        give_up_at = time.monotonic() + timeout
        while bool(self._consumer.memberid()) != is_member and time.monotonic() < give_up_at:
            self._consumer.poll(LEAVE_POLL_INTERVAL)

    def _on_assign(self, consumer: Consumer, partitions: list[TopicPartition]) -> None:
        unread = [TopicPartition(p.topic, p.partition, OFFSET_END) for p in partitions]
        consumer.incremental_assign(unread)
        consumer.pause(unread)
        self._assigned.update(partition.partition for partition in partitions)

    def _on_revoke(self, _: Consumer, partitions: list[TopicPartition]) -> None:
        self._assigned.difference_update(partition.partition for partition in partitions)
