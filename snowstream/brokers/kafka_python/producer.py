"""Writing through kafka-python."""

import random
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from kafka import KafkaProducer, TopicPartition
from kafka.errors import Cancelled, UnknownTopicOrPartitionError

from snowstream.brokers.interface import Outgoing, Partition
from snowstream.brokers.kafka.client import Load
from snowstream.brokers.kafka.watch import Watch
from snowstream.brokers.kafka_python.internals import Batches, metadata_of
from snowstream.brokers.records import group_by_partition, split_by_size

# A batch is a copy of its records, so a large transaction is encoded only as it goes out.
MAX_PENDING_BATCHES = 64

# How often a wait looks whether the producer has failed or been closed.
WAIT_TURN = 0.05

Run = tuple[TopicPartition, list[Outgoing]]


class KafkaPythonProducer:
    def __init__(self, producer: KafkaProducer, watch: Watch, group: str | None) -> None:
        self._producer, self._watch, self._group = producer, watch, group
        self._batches = Batches(producer)
        self._is_closed = False

    def send(self, load: Load) -> None:
        self._write(self._split([load]))

    def take_id(self) -> None:
        self._finish(self._batches.start_init())

    def commit(self, loads: Sequence[Load], offsets: Mapping[Partition, int]) -> bool:
        runs = self._split(loads)
        self._check()
        self._producer.begin_transaction()
        self._batches.announce({partition for partition, _ in runs})
        # The client would commit whatever got through, so each part is seen to its end first.
        if offsets and self._group:
            positions = {TopicPartition(*key): offset for key, offset in offsets.items()}
            stored = self._batches.start_offsets(positions, self._group)
            self._write(runs)
            self._finish(stored)
        else:
            self._write(runs)
        self._finish(self._batches.start_commit())
        return self._batches.end_requests > 1

    def close(self) -> None:
        self._is_closed = True
        self._batches.abandon()

    def _split(self, loads: Sequence[Load]) -> list[Run]:
        for load in loads:  # So that one request asks for them all.
            metadata_of(self._producer).add_topic(load.topic)
        runs: list[Run] = []
        for topic, records, max_bytes in loads:
            count = len(self._producer.partitions_for(topic))
            for number, group in group_by_partition(
                records, count, random.randrange(count)
            ).items():
                partition = TopicPartition(topic, number)
                if not 0 <= number < count:
                    raise UnknownTopicOrPartitionError(f"{topic}/{number}")
                runs += ((partition, run) for run in split_by_size(group, max_bytes))
        return runs

    def _write(self, runs: list[Run]) -> None:
        pending: deque[Any] = deque()
        for partition, records in runs:
            pending.append(self._batches.append(partition, records))
            if len(pending) > MAX_PENDING_BATCHES:
                self._confirm(pending.popleft())
        for batch in pending:
            self._confirm(batch)

    def _confirm(self, batch: Any) -> None:
        self._wait(lambda: batch.wait(WAIT_TURN))
        _, _, error_of_record = batch.value
        if error_of_record:
            raise self._batches.error or error_of_record(0)

    def _finish(self, request: Any) -> None:
        self._wait(lambda: request.wait(WAIT_TURN * 1000))

    def _wait(self, is_done: Callable[[], bool]) -> None:
        while not is_done():
            self._check()
        self._watch.progress()

    def _check(self) -> None:
        if self._is_closed:
            raise Cancelled("the producer was closed")
        if error := self._batches.error:
            raise error
