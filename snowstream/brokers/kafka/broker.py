"""The Broker interface on Kafka, over either client."""

import threading
from collections.abc import Callable, Collection, Mapping, Sequence
from concurrent import futures
from weakref import WeakSet

from snowstream.brokers.interface import (
    DEADLINE,
    DEFAULT_COPIES,
    BrokerError,
    Outgoing,
    Partition,
    Refused,
    Replication,
    Topic,
    TopicPolicy,
)
from snowstream.brokers.kafka.admin import KafkaAdmin
from snowstream.brokers.kafka.background import in_background
from snowstream.brokers.kafka.client import (
    EARLIEST,
    LATEST,
    MAX_PRODUCER_BATCH_BYTES,
    Admin,
    Client,
    Copies,
    Producer,
    TopicRecords,
)
from snowstream.brokers.kafka.cluster import Cluster, Handle
from snowstream.brokers.kafka.membership import KafkaMembership
from snowstream.brokers.kafka.reader import KafkaReader
from snowstream.brokers.kafka.security import Credentials
from snowstream.brokers.kafka.writer import KafkaWriter
from snowstream.brokers.settings import BrokerSettings
from snowstream.brokers.topics import check_name, read_policy

# Seconds that `close` waits for the clients to disconnect.
CLOSE_TIMEOUT = 0.5


class KafkaBroker:
    """A `Broker` on a Kafka cluster. Closing it closes its readers, writers and memberships."""

    def __init__(
        self, settings: BrokerSettings, make_client: Callable[[BrokerSettings, Credentials], Client]
    ) -> None:
        credentials = Credentials(settings)
        self._cluster = Cluster(settings, credentials, make_client(settings, credentials))
        self._admin = KafkaAdmin(self._cluster)
        self._sender: Handle[Producer] | None = None
        self._sender_target: tuple[Topic, int] | None = None
        self._sender_lock = threading.Lock()
        self._children: WeakSet[KafkaReader | KafkaWriter | KafkaMembership] = WeakSet()

    def topics(self, names: Collection[str]) -> dict[str, Topic]:
        for name in names:
            check_name(name)
        action = f"describe {', '.join(names)}"
        return self._admin.request(action, lambda admin: admin.describe(names)) if names else {}

    def policy(self, topic: str) -> TopicPolicy:
        action = f"describe the settings of {topic}"
        return read_policy(self._admin.request(action, lambda admin: admin.settings_of(topic)))

    def replication(self, topic: str) -> Replication:
        def describe(admin: Admin) -> tuple[dict[str, str], list[Copies], int]:
            return admin.settings_of(topic), admin.copies(topic), admin.broker_count()

        settings, copies, brokers = self._admin.request(
            f"describe the settings of {topic}", describe
        )
        return Replication(
            copies=min((partition.assigned for partition in copies), default=0),
            in_sync=min((partition.in_sync for partition in copies), default=0),
            min_in_sync=int(settings.get("min.insync.replicas") or 1),  # Some services have none.
            brokers=brokers,
        )

    def create_topic(
        self,
        name: str,
        partition_count: int,
        settings: Mapping[str, str] | None = None,
        *,
        copies: int | None = None,
    ) -> None:
        action = f"create the topic {name}"

        def create(admin: Admin) -> None:
            count = copies or min(DEFAULT_COPIES, admin.broker_count())
            # A cluster's default may be to compact, which refuses records without a key.
            admin.create(
                name, partition_count, count, {"cleanup.policy": "delete", **(settings or {})}
            )

        # Described first, so that a topic which exists needs no permission to create it.
        if name not in self.topics([name]):
            self._admin.request(action, create)

        def wait_for_leaders(admin: Admin) -> None:
            topic = admin.describe([name]).get(name)
            numbers = range(topic.partition_count if topic else partition_count)
            admin.offsets([Partition(name, n) for n in numbers], LATEST, committed=False)

        self._admin.request(action, wait_for_leaders, propagation_time=DEADLINE)

    def first_offsets(self, partitions: Collection[Partition]) -> dict[Partition, int]:
        return self._offsets(partitions, EARLIEST, committed=False)

    def end_offsets(
        self, partitions: Collection[Partition], *, committed: bool = True
    ) -> dict[Partition, int]:
        return self._offsets(partitions, LATEST, committed=committed)

    def offsets_at(self, partitions: Collection[Partition], timestamp: int) -> dict[Partition, int]:
        # The ends come first, or a record written between the two requests would be skipped.
        ends = self.end_offsets(partitions)
        found = self._offsets(partitions, max(timestamp, 0), committed=True)
        return ends | {partition: offset for partition, offset in found.items() if offset >= 0}

    def group_offsets(self, group: str, partitions: Collection[Partition]) -> dict[Partition, int]:
        action = f"read the offsets of the group {group}"
        found = (
            self._admin.request(action, lambda a: a.group_offsets(group, partitions))
            if partitions
            else {}
        )
        return {partition: offset for partition, offset in found.items() if offset >= 0}

    def send(self, topic: str, records: Sequence[Outgoing]) -> None:
        if not records:
            return
        with self._sender_lock:
            sender, max_batch_bytes = self._sender_for(topic)
            write = TopicRecords(topic, list(records), max_batch_bytes)
            self._cluster.call(sender, f"write to {topic}", lambda producer: producer.send(write))

    def reader(self, *, headers: bool = False) -> KafkaReader:
        self._children.add(
            reader := KafkaReader(self._cluster, self.topics, self.end_offsets, headers=headers)
        )
        return reader

    def writer(self, transactional_id: str, group: str | None = None) -> KafkaWriter:
        writer = KafkaWriter(self._cluster, transactional_id, group, self._max_batch_bytes)
        self._children.add(writer)
        return writer

    def meanwhile(self, call: Callable[[], None]) -> Callable[[], None]:
        return in_background(call).result

    def join(self, group: str, topic: str) -> KafkaMembership:
        self._children.add(membership := KafkaMembership(self._cluster, group, topic))
        return membership

    def close(self) -> None:
        closing = [*self._admin.release(), *(child.release() for child in self._children)]
        if self._sender:
            closing.append(self._sender.close())
        futures.wait(closing, CLOSE_TIMEOUT)

    def _offsets(
        self, partitions: Collection[Partition], timestamp: int, *, committed: bool
    ) -> dict[Partition, int]:
        if not partitions:
            return {}
        action = f"look up offsets in {', '.join(sorted({p.topic for p in partitions}))}"
        return self._admin.request(
            action, lambda a: a.offsets(partitions, timestamp, committed=committed)
        )

    def _max_batch_bytes(self, topic: str) -> int:
        """A batch counts against the topic's limit as a whole."""
        try:
            return min(MAX_PRODUCER_BATCH_BYTES, self.policy(topic).max_message_bytes)
        except Refused:
            return MAX_PRODUCER_BATCH_BYTES  # Write does not imply DescribeConfigs.

    def _sender_for(self, name: str) -> tuple[Handle[Producer], int]:
        """The producer is replaced when its topic changes, or it would miss added partitions."""
        topic = self.topics([name]).get(name)
        if topic is None:
            raise BrokerError(f"The topic {name} does not exist.")
        target = (topic, self._max_batch_bytes(name))
        if self._sender and target != self._sender_target:
            self._sender.close()
        if self._sender is None or self._sender.is_closed:
            self._sender = Handle(
                self._cluster, lambda health: self._cluster.client.producer(health, None, None)
            )
            self._sender_target = target
        return self._sender, target[1]
