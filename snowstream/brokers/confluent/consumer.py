"""Reading through confluent-kafka."""

from collections.abc import Collection, Mapping

from confluent_kafka import Consumer, KafkaError, KafkaException, Message, TopicPartition

from snowstream.brokers.confluent.faults import fault_of
from snowstream.brokers.confluent.messages import sort_messages
from snowstream.brokers.interface import Fetched, Partition, Record
from snowstream.brokers.kafka.client import FetchResult
from snowstream.brokers.kafka.failures import Code
from snowstream.brokers.kafka.health import Health

# So few stay in the CPU's cache until they are records. The client's queue bounds the bytes.
MAX_FETCH_RECORDS = 1000

# After these the client falls silent, or repeats itself. It mends other faults by itself.
_LASTING = (Code.OFFSET_OUT_OF_RANGE, Code.TOPIC_AUTHORIZATION_FAILED)
_DAMAGE = (KafkaError._BAD_MSG, KafkaError._BAD_COMPRESSION, KafkaError._NOT_IMPLEMENTED)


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
        results = {
            Partition(*source): FetchResult(self._advance(Partition(*source), run))
            for source, run in records.items()
        }
        for event in events:
            self._apply(event, results)
        return results

    def close(self) -> None:
        self._consumer.close()

    def _advance(self, partition: Partition, records: list[Record]) -> Fetched:
        """While records keep coming the client reports no end, so the last fetch's is used."""
        [place] = self._consumer.position([TopicPartition(*partition)])  # It is past markers.
        position = self._positions[partition] = max(records[-1].offset + 1, place.offset)
        _, end = self._consumer.get_watermark_offsets(place, cached=True)
        return Fetched(records, position, at_end=0 <= end <= position)

    def _apply(self, event: Message, results: dict[Partition, FetchResult]) -> None:
        error, fault = event.error(), fault_of(event.error())
        if fault.code == Code.GROUP_AUTHORIZATION_FAILED:
            return  # For the group that it must name, and does not use.
        partitions = [
            partition
            for partition in self._positions
            if partition.topic == event.topic() and event.partition() in (partition.number, None)
        ]
        if error is not None and error.code() in _DAMAGE:
            raise KafkaException(error)  # The client would go on past the batch.
        if not event.topic():
            self._health.record_fault(fault)
        for partition in partitions:
            nothing = FetchResult(Fetched([], self._positions[partition], at_end=False))
            result = results.get(partition, nothing)
            if error is not None and error.code() == KafkaError._PARTITION_EOF:
                results[partition] = self._reach_end(partition, result, event.offset() or 0)
            elif fault.code in _LASTING:
                results[partition] = result._replace(fault=fault)

    def _reach_end(self, partition: Partition, result: FetchResult, end: int) -> FetchResult:
        if end < self._positions[partition]:  # Records have come since.
            return result
        self._positions[partition] = end
        return result._replace(fetched=Fetched(result.fetched.records, end, at_end=True))
