"""Reading through confluent-kafka."""

from collections.abc import Collection, Mapping

from confluent_kafka import Consumer, KafkaError, Message, TopicPartition

from snowstream.brokers.confluent.faults import fault_of
from snowstream.brokers.confluent.messages import sort_messages
from snowstream.brokers.interface import Fetched, Partition, Record
from snowstream.brokers.kafka.client import (
    BAD_CHECKSUM,
    BAD_COMPRESSION,
    BAD_HEADER,
    Damage,
    FetchResult,
)
from snowstream.brokers.kafka.failures import Code
from snowstream.brokers.kafka.health import Health

# So few stay in the CPU's cache until they are records. The client's queue bounds the bytes.
MAX_FETCH_RECORDS = 1000

# After these the client falls silent, or repeats itself. It mends other faults by itself.
_LASTING = (Code.OFFSET_OUT_OF_RANGE, Code.TOPIC_AUTHORIZATION_FAILED)

_DAMAGE: dict[int, str] = {
    KafkaError._BAD_MSG: BAD_CHECKSUM,
    KafkaError._BAD_COMPRESSION: BAD_COMPRESSION,
    KafkaError._NOT_IMPLEMENTED: BAD_HEADER,  # An unknown format or codec.
    KafkaError.INVALID_MSG: BAD_HEADER,  # The broker itself cannot find the batch's end.
}


class ConfluentConsumer:
    """A `Consumer` on confluent-kafka."""

    def __init__(self, consumer: Consumer, health: Health, *, headers: bool) -> None:
        self._consumer, self._health, self._with_headers = consumer, health, headers
        self._positions: dict[Partition, int] = {}

    def start(self, positions: Mapping[Partition, int]) -> None:
        self._positions.update(positions)
        self._consumer.incremental_assign([TopicPartition(*p, at) for p, at in positions.items()])

    def stop(self, partitions: Collection[Partition]) -> None:
        self._consumer.incremental_unassign([TopicPartition(*p) for p in partitions])
        for partition in partitions:
            del self._positions[partition]

    def fetch(self, timeout: float) -> dict[Partition, FetchResult]:
        # `consume` would wait out its time for a full count.
        first = self._consumer.poll(timeout)
        if first is None:
            return {}
        messages = [first, *self._consumer.consume(MAX_FETCH_RECORDS, 0)]
        records, events = sort_messages(messages, self._with_headers)
        damaged: dict[Partition, Damage] = {}
        if any(map(_damage_of, events)):
            messages, damaged = _cut_at_damage(messages)
            records, events = sort_messages(messages, self._with_headers)
        results = {}
        for source, fetched in records.items():
            partition = Partition(*source)
            results[partition] = self._advance(partition, fetched, damaged.pop(partition, None))
        for partition, damage in damaged.items():
            results[partition] = self._advance(partition, [], damage)
        for event in events:
            self._apply(event, results)
        return results

    def close(self) -> None:
        self._consumer.close()

    def _advance(
        self, partition: Partition, records: list[Record], damage: Damage | None
    ) -> FetchResult:
        """While records keep coming the client reports no end, so the last fetch's is used."""
        [place] = self._consumer.position([TopicPartition(*partition)])  # It is past markers.
        _, end = self._consumer.get_watermark_offsets(place, cached=True)
        if records and end <= records[-1].offset:  # A refused fetch leaves the end at -1.
            first = _first_stray(records, self._positions[partition], end)
            if first is not None:
                records, damage = records[:first], Damage(BAD_HEADER, records[first].offset)
        position = records[-1].offset + 1 if records else self._positions[partition]
        if damage is None:  # Or the client's position may be past the damaged batch.
            position = max(position, place.offset)
        self._positions[partition] = position
        at_end = damage is None and 0 <= end <= position
        return FetchResult(Fetched(records, position, at_end), damage=damage)

    def _apply(self, event: Message, results: dict[Partition, FetchResult]) -> None:
        error, fault = event.error(), fault_of(event.error())
        if fault.code == Code.GROUP_AUTHORIZATION_FAILED:
            return  # For the group that it must name, and does not use.
        partitions = [
            partition
            for partition in self._positions
            if partition.topic == event.topic() and event.partition() in (partition.number, None)
        ]
        if not event.topic():
            self._health.record_fault(fault)
        for partition in partitions:
            nothing = FetchResult(Fetched([], self._positions[partition], at_end=False))
            result = results.get(partition, nothing)
            if error is not None and error.code() == KafkaError._PARTITION_EOF:
                results[partition] = self._reach_end(partition, result, event.offset() or 0)
            elif fault.code == Code.OFFSET_OUT_OF_RANGE and _is_elsewhere(event, result):
                results[partition] = result._replace(damage=result.damage or Damage(BAD_HEADER))
            elif fault.code in _LASTING:
                results[partition] = result._replace(fault=fault)

    def _reach_end(self, partition: Partition, result: FetchResult, end: int) -> FetchResult:
        if result.damage or end < self._positions[partition]:  # Records have come since.
            return result
        self._positions[partition] = end
        return result._replace(fetched=Fetched(result.fetched.records, end, at_end=True))


def _first_stray(records: list[Record], position: int, end: int) -> int | None:
    """The index of a record past both a gap and the end. No checksum covers a base offset.

    One that leaves no gap is sound: Kafka takes the end before it reads.
    """
    for index, record in enumerate(records):
        if record.offset > position and record.offset >= end:
            return index
        position = record.offset + 1
    return None


def _is_elsewhere(event: Message, result: FetchResult) -> bool:
    """The client keeps such an error through a seek, and a damaged header can lead it astray.

    Only a new consumer can tell which. A truncated log's error has no offset.
    """
    offset = event.offset()
    return offset is not None and 0 <= offset != result.fetched.position


def _damage_of(message: Message) -> Damage | None:
    error = message.error()
    if error is None or error.code() not in _DAMAGE or not message.topic():
        return None
    base_offset = None if error.code() == KafkaError.INVALID_MSG else message.offset()
    return Damage(_DAMAGE[error.code()], base_offset)


def _cut_at_damage(messages: list[Message]) -> tuple[list[Message], dict[Partition, Damage]]:
    """The client goes on past a damaged batch. Drop what it brings from there on."""
    kept: list[Message] = []
    damaged: dict[Partition, Damage] = {}
    for message in messages:
        partition = Partition(message.topic() or "", message.partition() or 0)
        if partition not in damaged:
            if damage := _damage_of(message):
                damaged[partition] = damage
            else:
                kept.append(message)
    return kept, damaged
