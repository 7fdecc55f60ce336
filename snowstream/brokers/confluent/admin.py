"""Topics and offsets through confluent-kafka."""

import threading
from collections.abc import Callable, Collection, Mapping
from concurrent.futures import Future
from contextlib import closing
from typing import Any
from uuid import UUID

from confluent_kafka import (
    OFFSET_INVALID,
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
from snowstream.brokers.confluent.groups import GroupView
from snowstream.brokers.interface import DEADLINE, Partition, Topic
from snowstream.brokers.kafka.background import POLL_INTERVAL, is_done_within
from snowstream.brokers.kafka.client import Copies
from snowstream.brokers.kafka.failures import Code
from snowstream.brokers.topics import spell_id


class ConfluentAdmin:
    """An `Admin` on confluent-kafka. It polls while it waits, to learn of failed logins."""

    def __init__(self, client: AdminClient, open_group: Callable[[str], GroupView]) -> None:
        self._client, self._open_group = client, open_group
        self._metadata_lock = threading.Lock()

    def broker_count(self) -> int:
        return len(self._result(self._client.describe_cluster(request_timeout=DEADLINE)).nodes)

    def describe(self, names: Collection[str]) -> dict[str, Topic]:
        with self._metadata_lock:
            topics = self._describe(names)
        return {
            name: Topic(spell_id(_as_uuid(topic.topic_id)), len(topic.partitions))
            for name, topic in topics.items()
        }

    def copies(self, topic: str) -> list[Copies]:
        with self._metadata_lock:
            topics = self._describe([topic]).values()
        return [Copies(len(p.replicas), len(p.isr)) for found in topics for p in found.partitions]

    def settings_of(self, topic: str) -> dict[str, str]:
        resource = ConfigResource(ResourceType.TOPIC, topic)
        [answer] = self._client.describe_configs([resource], request_timeout=DEADLINE).values()
        return {key: entry.value for key, entry in self._result(answer).items()}

    def create(
        self, name: str, partition_count: int, copies: int, settings: Mapping[str, str]
    ) -> None:
        topic = NewTopic(name, partition_count, copies, config=dict(settings))
        [answer] = self._client.create_topics([topic], request_timeout=DEADLINE).values()
        self._result(answer, unless=Code.TOPIC_ALREADY_EXISTS)

    def offsets(
        self, partitions: Collection[Partition], timestamp: int, *, committed: bool
    ) -> dict[Partition, int]:
        spec = OffsetSpec.for_timestamp(timestamp)
        isolation = IsolationLevel.READ_COMMITTED if committed else IsolationLevel.READ_UNCOMMITTED
        # If `list_offsets` lacks a leader and metadata arrives during the call, two threads free
        # its request. So the leaders are fetched first, and no other metadata is asked for.
        with self._metadata_lock:
            self._require_leaders(partitions)
            answers = self._client.list_offsets(
                {TopicPartition(*partition): spec for partition in partitions},
                isolation_level=isolation,
                request_timeout=DEADLINE,
            )
        offsets = {
            Partition(key.topic, key.partition): self._result(answer).offset
            for key, answer in answers.items()
        }
        if OFFSET_INVALID in offsets.values():  # The only sign that a request to a leader failed.
            raise KafkaException(KafkaError(KafkaError._TRANSPORT))
        return offsets

    def group_offsets(self, group: str, partitions: Collection[Partition]) -> dict[Partition, int]:
        # The admin client's own call crashes if the coordinator has moved, or is found too late.
        with closing(self._open_group(group)) as view:
            return view.offsets(partitions)

    def close(self) -> None:
        """The client ends with its last reference. Calls that wait for it fail."""
        del self._client

    def _describe(self, names: Collection[str]) -> dict[str, Any]:
        wanted = TopicCollection(list(set(names)))
        answers = self._client.describe_topics(wanted, request_timeout=DEADLINE)
        return {
            name: topic
            for name, answer in answers.items()
            if (topic := self._result(answer, unless=Code.UNKNOWN_TOPIC_OR_PARTITION))
        }

    def _require_leaders(self, partitions: Collection[Partition]) -> None:
        topics = self._describe({partition.topic for partition in partitions})
        leaders = {(name, p.id): p.leader for name in topics for p in topics[name].partitions}
        if not leaders.keys() >= set(partitions):
            raise KafkaException(KafkaError(KafkaError.UNKNOWN_TOPIC_OR_PART))
        if not all(leaders[partition] and leaders[partition].host for partition in partitions):
            raise KafkaException(KafkaError(KafkaError.LEADER_NOT_AVAILABLE))

    def _result(self, answer: Future[Any], unless: int | None = None) -> Any:
        self._client.poll(0)
        while not is_done_within(answer, POLL_INTERVAL):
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
