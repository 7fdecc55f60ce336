"""Topics and offsets through confluent-kafka."""

from collections.abc import Collection, Mapping
from concurrent.futures import Future
from typing import Any
from uuid import UUID

from confluent_kafka import (
    ConsumerGroupTopicPartitions,
    IsolationLevel,
    KafkaError,
    KafkaException,
    TopicCollection,
    TopicPartition,
)
from confluent_kafka.admin import (  # type: ignore[attr-defined]
    AdminClient,
    ConfigResource,
    OffsetSpec,
    ResourceType,
)
from confluent_kafka.cimpl import NewTopic

from snowstream.brokers.confluent.faults import fault_of
from snowstream.brokers.interface import DEADLINE, Partition, Topic
from snowstream.brokers.kafka.failures import Code
from snowstream.brokers.kafka.watch import is_done_within
from snowstream.brokers.topics import spell_id

# How often a wait lets the client call back, which is how it tells of a failed login.
WAIT_TURN = 0.05


class ConfluentAdmin:
    def __init__(self, client: AdminClient) -> None:
        self._client = client

    def ping(self) -> None:
        self._result(self._client.describe_cluster(request_timeout=DEADLINE))

    def describe(self, names: Collection[str]) -> dict[str, Topic]:
        wanted = TopicCollection(list(set(names)))
        topics = {}
        for name, answer in self._client.describe_topics(wanted, request_timeout=DEADLINE).items():
            if topic := self._result(answer, unless=Code.UNKNOWN_TOPIC_OR_PARTITION):
                topics[name] = Topic(spell_id(_as_uuid(topic.topic_id)), len(topic.partitions))
        return topics

    def settings_of(self, topic: str) -> dict[str, str]:
        resource = ConfigResource(ResourceType.TOPIC, topic)
        [answer] = self._client.describe_configs([resource], request_timeout=DEADLINE).values()
        return {key: entry.value for key, entry in self._result(answer).items()}

    def create(self, name: str, partition_count: int, settings: Mapping[str, str]) -> None:
        topic = NewTopic(name, partition_count, config=dict(settings))
        [answer] = self._client.create_topics([topic], request_timeout=DEADLINE).values()
        self._result(answer, unless=Code.TOPIC_ALREADY_EXISTS)

    def offsets(
        self, partitions: Collection[Partition], timestamp: int, *, committed: bool
    ) -> dict[Partition, int]:
        # It would wait out its deadline for a topic that is missing, or hidden from this user.
        topics = self.describe({partition.topic for partition in partitions})
        for name, number in partitions:
            if name not in topics or number >= topics[name].partition_count:
                raise KafkaException(KafkaError(KafkaError.UNKNOWN_TOPIC_OR_PART))
        spec = OffsetSpec.for_timestamp(timestamp)
        isolation = IsolationLevel.READ_COMMITTED if committed else IsolationLevel.READ_UNCOMMITTED
        answers = self._client.list_offsets(
            {TopicPartition(*partition): spec for partition in partitions},
            isolation_level=isolation,
            request_timeout=DEADLINE,
        )
        return {
            Partition(key.topic, key.partition): self._result(answer).offset
            for key, answer in answers.items()
        }

    def group_offsets(self, group: str, partitions: Collection[Partition]) -> dict[Partition, int]:
        request = ConsumerGroupTopicPartitions(group, [TopicPartition(*p) for p in partitions])
        answers = self._client.list_consumer_group_offsets([request], request_timeout=DEADLINE)
        found = self._result(answers[group]).topic_partitions
        return {Partition(entry.topic, entry.partition): entry.offset for entry in found}

    def close(self) -> None:
        """The client ends with its last reference. Calls that wait for it fail."""
        del self._client

    def _result(self, answer: Future[Any], unless: int | None = None) -> Any:
        self._client.poll(0)
        while not is_done_within(answer, WAIT_TURN):
            self._client.poll(0)
        try:
            return answer.result()
        except KafkaException as error:
            if fault_of(error).code != unless:
                raise
            return None


def _as_uuid(topic_id: Any) -> UUID:
    halves = topic_id.get_most_significant_bits(), topic_id.get_least_significant_bits()
    return UUID(bytes=b"".join(half.to_bytes(8, signed=True) for half in halves))
