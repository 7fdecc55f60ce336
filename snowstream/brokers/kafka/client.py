"""What a client library has to provide. Its calls may block for good, and raise its own errors."""

from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple, Protocol

from snowstream.brokers.interface import DEADLINE, Fetched, Outgoing, Partition, Topic
from snowstream.brokers.kafka.failures import Fault
from snowstream.brokers.kafka.health import Health

# In place of a timestamp, Kafka takes these for a partition's two ends.
EARLIEST = -2
LATEST = -1

# Under the broker's default limit, and large enough that the cost of a request does not show.
MAX_PRODUCER_BATCH_BYTES = 512 << 10

# A leaving member's partitions pass on at the others' next heartbeat.
HEARTBEAT_INTERVAL_MS = 250

# Back-to-back transactions meet CONCURRENT_TRANSACTIONS, and wait this long each time.
TRANSACTION_RETRY_BACKOFF_MS = 5

# A leader confirms a transaction's first write with its coordinator, and waits 30 s for one that is
# frozen. Only a write that is sent again after the failover gets past that. So an owner's writes
# time out, and are sent again, this soon.
OWNER_REQUEST_TIMEOUT_MS = 4000

# How soon a broker that has come back is noticed.
MAX_RECONNECT_BACKOFF_MS = 1000

# A cluster replaces a dead broker once its session of 9 s is over, and some seconds later if that
# one was the controller. A commit that is given up sooner costs its owner the model in memory.
FAILOVER_DEADLINE = 2 * DEADLINE


def deadline_for(broker_count: int) -> float:
    """Seconds that a call waits without progress. A lone broker has no failover to wait for."""
    return FAILOVER_DEADLINE if broker_count > 1 else DEADLINE


class Copies(NamedTuple):
    """How many replicas one partition has."""

    assigned: int
    in_sync: int


class Closable(Protocol):
    """A client instance, which holds connections and threads until it is closed."""

    def close(self) -> None: ...


class Admin(Closable, Protocol):
    """An admin client: one attempt at each request about topics and offsets."""

    def broker_count(self) -> int:
        """Of those that are up."""

    def describe(self, names: Collection[str]) -> dict[str, Topic]: ...

    def copies(self, topic: str) -> list[Copies]: ...

    def settings_of(self, topic: str) -> dict[str, str]: ...

    def create(
        self, name: str, partition_count: int, copies: int, settings: Mapping[str, str]
    ) -> None:
        """It is no error if the topic exists."""

    def offsets(
        self, partitions: Collection[Partition], timestamp: int, *, committed: bool
    ) -> dict[Partition, int]:
        """Negative where no record is that late."""

    def group_offsets(self, group: str, partitions: Collection[Partition]) -> dict[Partition, int]:
        """Negative or left out where there is none."""


class TopicRecords(NamedTuple):
    """Records to write to one topic, and the largest batch that the topic accepts."""

    topic: str
    records: list[Outgoing]
    max_batch_bytes: int


class Producer(Closable, Protocol):
    """A producer, idempotent or transactional, which records its progress in its `Health`.

    `close` may come from another thread, and ends the call in progress.
    """

    def send(self, write: TopicRecords) -> None: ...

    def init_transactions(self) -> None: ...

    def commit(self, writes: Sequence[TopicRecords], offsets: Mapping[Partition, int]) -> bool:
        """Return whether the request that ended the transaction was sent more than once."""


# Why a batch cannot be read, in the same words for both clients.
BAD_CHECKSUM = "its checksum is wrong"
BAD_COMPRESSION = "it cannot be decompressed"
BAD_HEADER = "its header is invalid"
MALFORMED_RECORDS = "its records are malformed"


class Damage(NamedTuple):
    """Why a fetched batch could not be read. The damage may have happened in transit."""

    cause: str
    base_offset: int | None = None
    """What the batch's header says, which may be wrong. None if the client does not tell."""


class FetchResult(NamedTuple):
    """What a consumer has fetched from one partition."""

    fetched: Fetched
    fault: Fault | None = None
    """Why nothing more will come from this partition."""
    damage: Damage | None = None
    """What is wrong with the batch after these records. Stop the partition before fetching on."""


class Consumer(Closable, Protocol):
    """A consumer of partitions assigned by hand. No call blocks for longer than its timeout."""

    def start(self, positions: Mapping[Partition, int]) -> None:
        """Fetch these partitions, which are new or stopped, from these offsets."""

    def stop(self, partitions: Collection[Partition]) -> None: ...

    def fetch(self, timeout: float) -> dict[Partition, FetchResult]: ...


class Assignment(NamedTuple):
    """The partitions that a group has assigned to a member."""

    partitions: frozenset[int]
    valid_until: float
    """The time, on the monotonic clock, at which the session may be over."""


class Member(Closable, Protocol):
    """A consumer that takes part in a group's rebalances, and fetches nothing."""

    def poll(self) -> Assignment:
        """Join or rejoin the group if need be. It does not block."""


class Client(Protocol):
    """A client library: it makes client instances, and translates its errors."""

    def admin(self, health: Health) -> Admin: ...

    def producer(
        self, health: Health, transactional_id: str | None, group: str | None
    ) -> Producer: ...

    def consumer(self, health: Health, *, headers: bool) -> Consumer: ...

    def probe(self, health: Health, *, headers: bool) -> Consumer:
        """A consumer for one fetch from one partition. It reports every kind of damage."""

    def member(self, health: Health, group: str, topic: str) -> Member: ...

    def fault_of(self, error: BaseException) -> Fault: ...
