"""A group's member through confluent-kafka."""

import time

from confluent_kafka import OFFSET_END, Consumer, KafkaException, TopicPartition

from snowstream.brokers.confluent.faults import fault_of
from snowstream.brokers.kafka.client import Standing
from snowstream.brokers.kafka.watch import Watch


class ConfluentMember:
    def __init__(
        self, consumer: Consumer, watch: Watch, topic: str, session_timeout: float
    ) -> None:
        self._consumer, self._watch, self._session_timeout = consumer, watch, session_timeout
        self._held: set[int] = set()
        consumer.subscribe([topic], on_assign=self._gain, on_revoke=self._lose, on_lost=self._lose)

    def turn(self) -> Standing:
        while (event := self._consumer.poll(0)) is not None:
            if error := event.error():
                if error.fatal():
                    raise KafkaException(error)
                self._watch.note(fault_of(error))
        # The client times its session itself, and reports the partitions as lost.
        return Standing(frozenset(self._held), time.monotonic() + self._session_timeout)

    def close(self) -> None:
        self._consumer.close()

    def _gain(self, consumer: Consumer, partitions: list[TopicPartition]) -> None:
        unread = [TopicPartition(p.topic, p.partition, OFFSET_END) for p in partitions]
        consumer.incremental_assign(unread)
        consumer.pause(unread)
        self._held.update(partition.partition for partition in partitions)

    def _lose(self, _: Consumer, partitions: list[TopicPartition]) -> None:
        self._held.difference_update(partition.partition for partition in partitions)
