"""Three Kafka nodes, each a broker and a controller, set up as in production."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from pathlib import Path

from kafka import KafkaAdminClient, TopicPartition
from kafka.errors import KafkaError
from kafka.protocol.admin import ElectionType

from tests.chaos.cluster import LINKS
from tests.chaos.fleet import PATIENCE
from tests.support.admin import wait_until
from tests.support.kafka import LocalKafka, new_cluster_id
from tests.support.proxy import Proxy

# Three of them start and restart on a small machine.
FRUGAL_JVM = ("-Xmx256m", "-Xmn96m", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC")

PRODUCTION = {
    "default.replication.factor": 3,
    "min.insync.replicas": 2,
    "controlled.shutdown.enable": "true",
    "auto.create.topics.enable": "false",
    "offsets.topic.replication.factor": 3,
    "offsets.topic.num.partitions": 3,
    "transaction.state.log.replication.factor": 3,
    "transaction.state.log.min.isr": 2,
    "transaction.state.log.num.partitions": 3,
    # Kafka's defaults, which set the length of a failover.
    "broker.heartbeat.interval.ms": 2000,
    "broker.session.timeout.ms": 9000,
    # Leaders move only when a fault moves them.
    "auto.leader.rebalance.enable": "false",
}


class ThreeBrokers(ExitStack):
    """Each of `links` is a proxy to all three `brokers`. `servers` reaches them through none."""

    def __init__(self, folder, settings=None):
        super().__init__()
        shared = {
            "listeners": dict.fromkeys(LINKS, "PLAINTEXT"),
            "cluster_id": new_cluster_id(),
            "jvm_options": FRUGAL_JVM,
        }
        self.brokers = [
            LocalKafka(
                Path(folder, f"broker{number}"),
                settings=PRODUCTION | (settings or {}) | {"node.id": number},
                **shared,
            )
            for number in (1, 2, 3)
        ]
        self.servers = ",".join(broker.servers for broker in self.brokers)
        self.links = [Proxy(*(broker.port_of(name) for broker in self.brokers)) for name in LINKS]
        voters = ",".join(f"{b.node_id}@{b.address_of('CONTROLLER')}" for b in self.brokers)
        for index, broker in enumerate(self.brokers):
            broker.settings["controller.quorum.voters"] = voters
            for name, link in zip(LINKS, self.links, strict=True):
                broker.advertised[name] = link.addresses[index]

    def __enter__(self):
        with ExitStack() as started:
            for link in self.links:
                started.push(link)
            for broker in self.brokers:
                started.push(broker)
            with ThreadPoolExecutor() as pool:  # None starts without a quorum.
                list(pool.map(LocalKafka.start, self.brokers))
            self.push(started.pop_all())
        return self

    def wait_for_failover(self, broker):
        """Until the others have taken over all that this one led."""
        others = [each for each in self.brokers if each is not broker]
        self._wait_for(others, lambda each: each["leader_id"] not in (-1, broker.node_id))

    def wait_until_in_sync(self):
        self._wait_for(self.brokers, lambda each: len(each["isr_nodes"]) == 3)

    def elect_preferred_leaders(self):
        """Give each partition back to its first replica, so that every broker leads some."""

        def elect(admin, partitions):
            if all(each["leader_id"] == each["replica_nodes"][0] for each in partitions.values()):
                return True
            admin.elect_leaders(ElectionType.PREFERRED, raise_errors=False)
            return False

        self.wait_until_in_sync()
        self._until(self.brokers, elect)

    def move_leaders(self):
        """Every partition gets another leader, and so every group and transactional id too."""
        wanted = {}

        def reorder(admin, partitions):
            for key, each in partitions.items():
                wanted.setdefault(key, [*each["replica_nodes"][1:], each["replica_nodes"][0]])
            admin.alter_partition_reassignments(wanted)
            return all(partitions[key]["replica_nodes"] == wanted[key] for key in wanted)

        self._until(self.brokers, reorder)
        self.elect_preferred_leaders()

    def _wait_for(self, brokers, holds):
        self._until(brokers, lambda _, partitions: all(map(holds, partitions.values())))

    def _until(self, brokers, condition):
        """It gets an admin client, and the metadata of every partition."""
        servers = [broker.servers for broker in brokers]

        def attempt():
            # A new client each time, with little patience: it may pick a broker that is frozen.
            with (
                suppress(KafkaError, RuntimeError),
                KafkaAdminClient(bootstrap_servers=servers, request_timeout_ms=2000) as admin,
            ):
                partitions = {
                    TopicPartition(topic["name"], each["partition_index"]): each
                    for topic in admin.describe_topics()
                    for each in topic["partitions"]
                }
                return condition(admin, partitions)

        wait_until(attempt, PATIENCE)
