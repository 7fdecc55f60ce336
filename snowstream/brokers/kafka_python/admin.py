"""Topics and offsets through kafka-python."""

from collections.abc import Collection, Mapping
from typing import Any
from uuid import UUID

from kafka import KafkaAdminClient, TopicPartition
from kafka.errors import for_code

from snowstream.brokers.interface import Partition, Topic
from snowstream.brokers.kafka.client import Copies
from snowstream.brokers.kafka.failures import Code
from snowstream.brokers.kafka_python.internals import live_broker_count, topic_settings
from snowstream.brokers.topics import spell_id


class KafkaPythonAdmin:
    """An `Admin` on kafka-python."""

    def __init__(self, client: KafkaAdminClient) -> None:
        self._client = client

    def broker_count(self) -> int:
        return live_broker_count(self._client)

    def describe(self, names: Collection[str]) -> dict[str, Topic]:
        topics = {}
        for topic in self._describe(names):
            topic_id = UUID(str(topic.get("topic_id") or UUID(int=0)))
            topics[topic["name"]] = Topic(spell_id(topic_id), len(topic["partitions"]))
        return topics

    def copies(self, topic: str) -> list[Copies]:
        return [
            Copies(len(partition["replica_nodes"]), len(partition["isr_nodes"]))
            for found in self._describe([topic])
            for partition in found["partitions"]
        ]

    def settings_of(self, topic: str) -> dict[str, str]:
        return topic_settings(self._client, topic)

    def create(
        self, name: str, partition_count: int, copies: int, settings: Mapping[str, str]
    ) -> None:
        shape = {"num_partitions": partition_count, "replication_factor": copies}
        request = {name: shape | {"configs": settings}}
        [result] = self._client.create_topics(request, raise_errors=False)["topics"]
        if result["error_code"] not in (0, Code.TOPIC_ALREADY_EXISTS):
            raise for_code(result["error_code"])(result["error_message"])

    def offsets(
        self, partitions: Collection[Partition], timestamp: int, *, committed: bool
    ) -> dict[Partition, int]:
        wanted = {TopicPartition(*partition): timestamp for partition in partitions}
        isolation = "read_committed" if committed else "read_uncommitted"
        try:
            found = self._client.list_partition_offsets(wanted, isolation)
        except for_code(Code.UNKNOWN_TOPIC_OR_PARTITION):
            # It says the same of a topic that this user may not see, and this tells them apart.
            self.describe({partition.topic for partition in partitions})
            raise
        return {Partition(*partition): entry.offset for partition, entry in found.items()}

    def group_offsets(self, group: str, partitions: Collection[Partition]) -> dict[Partition, int]:
        wanted = [TopicPartition(*partition) for partition in partitions]
        found = self._client.list_group_offsets({group: wanted})[group]
        return {Partition(*partition): entry.offset for partition, entry in found.items()}

    def close(self) -> None:
        self._client.close()

    def _describe(self, names: Collection[str]) -> list[dict[str, Any]]:
        topics = self._client.describe_topics(list(names))
        for topic in topics:
            if topic["error_code"] not in (0, Code.UNKNOWN_TOPIC_OR_PARTITION):
                raise for_code(topic["error_code"])(topic["name"])
        return [topic for topic in topics if not topic["error_code"]]
