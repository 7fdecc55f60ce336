"""Writing through kafka-python."""

import random
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from kafka import KafkaProducer, TopicPartition
from kafka.errors import Cancelled, UnknownTopicOrPartitionError

from snowstream.brokers.interface import Outgoing, Partition
from snowstream.brokers.kafka.background import POLL_INTERVAL
from snowstream.brokers.kafka.client import TopicRecords
from snowstream.brokers.kafka.health import Health
from snowstream.brokers.kafka_python.internals import BatchSender, metadata_of
from snowstream.brokers.records import group_by_partition, split_by_size

# A batch is a copy of its records, so a large transaction is encoded only as it goes out.
MAX_PENDING_BATCHES = 64


PartitionBatch = tuple[TopicPartition, list[Outgoing]]


class KafkaPythonProducer:
    """A `Producer` on kafka-python. It encodes the batches, and the client sends them."""

    def __init__(self, producer: KafkaProducer, health: Health, group: str | None) -> None:
        self._producer, self._health, self._group = producer, health, group
        self._sender = BatchSender(producer)
        self._is_closed = False

    def send(self, write: TopicRecords) -> None:
        self._write(self._split([write]))

    def init_transactions(self) -> None:
        self._complete(self._sender.start_init())

    def commit(self, writes: Sequence[TopicRecords], offsets: Mapping[Partition, int]) -> bool:
        batches = self._split(writes)
        self._check()
        self._producer.begin_transaction()
        self._sender.add_partitions({partition for partition, _ in batches})
        # The client would commit whatever got through, so every write is confirmed first.
        if offsets and self._group:
            positions = {TopicPartition(*key): offset for key, offset in offsets.items()}
            stored = self._sender.start_offsets(positions, self._group)
            self._write(batches)
            self._complete(stored)
        else:
            self._write(batches)
        self._complete(self._sender.start_commit())
        return self._sender.end_requests > 1

    def close(self) -> None:
        self._is_closed = True
        self._sender.abandon()

    def _split(self, writes: Sequence[TopicRecords]) -> list[PartitionBatch]:
        for write in writes:  # So that one request asks for them all.
            metadata_of(self._producer).add_topic(write.topic)
        batches: list[PartitionBatch] = []
        for topic, records, max_bytes in writes:
            count = len(self._producer.partitions_for(topic))
            for number, group in group_by_partition(
                records, count, random.randrange(count)
            ).items():
                partition = TopicPartition(topic, number)
                if not 0 <= number < count:
                    raise UnknownTopicOrPartitionError(f"{topic}/{number}")
                batches += ((partition, batch) for batch in split_by_size(group, max_bytes))
        return batches

    def _write(self, batches: list[PartitionBatch]) -> None:
        pending: deque[Any] = deque()
        for partition, records in batches:
            pending.append(self._sender.append(partition, records))
            if len(pending) > MAX_PENDING_BATCHES:
                self._confirm(pending.popleft())
        for batch in pending:
            self._confirm(batch)

    def _confirm(self, batch: Any) -> None:
        self._wait(lambda: batch.wait(POLL_INTERVAL))
        _, _, error_of_record = batch.value
        if error_of_record:
            raise self._sender.error or error_of_record(0)

    def _complete(self, request: Any) -> None:
        self._wait(lambda: request.wait(POLL_INTERVAL * 1000))

    def _wait(self, is_done: Callable[[], bool]) -> None:
        while not is_done():
            self._check()
        self._health.record_progress()

    def _check(self) -> None:
        if self._is_closed:
            raise Cancelled("the producer was closed")
        if error := self._sender.error:
            raise error
