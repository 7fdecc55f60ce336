"""What a client library has to provide. Its calls may block for good, and raise its own errors."""

from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple, Protocol

from snowstream.brokers.interface import Fetched, Outgoing, Partition, Topic
from snowstream.brokers.kafka.failures import Fault
from snowstream.brokers.kafka.watch import Watch

# In place of a timestamp, Kafka takes these for a partition's two ends.
EARLIEST = -2
LATEST = -1

# Under the broker's default limit, and large enough that the cost of a request does not show.
MAX_BATCH_BYTES = 512 << 10

# A leaving member's partitions pass on at the others' next heartbeat.
HEARTBEAT_INTERVAL_MS = 250

# Back-to-back transactions meet CONCURRENT_TRANSACTIONS, and wait this long each time.
TRANSACTION_RETRY_BACKOFF_MS = 5

# How soon a broker that has come back is noticed.
MAX_RECONNECT_BACKOFF_MS = 1000


class Closable(Protocol):
    def close(self) -> None: ...


class Admin(Closable, Protocol):
    def ping(self) -> None: ...

    def describe(self, names: Collection[str]) -> dict[str, Topic]: ...

    def settings_of(self, topic: str) -> dict[str, str]: ...

    def create(self, name: str, partition_count: int, settings: Mapping[str, str]) -> None:
        """It is no error if the topic exists."""

    def offsets(
        self, partitions: Collection[Partition], timestamp: int, *, committed: bool
    ) -> dict[Partition, int]:
        """Negative where no record is that late."""

    def group_offsets(self, group: str, partitions: Collection[Partition]) -> dict[Partition, int]:
        """Negative or left out where there is none."""


class Load(NamedTuple):
    topic: str
    records: list[Outgoing]
    max_batch_bytes: int


class Producer(Closable, Protocol):
    """Tells its watch of progress. `close` may come from another thread, and ends its work."""

    def send(self, load: Load) -> None: ...

    def take_id(self) -> None: ...

    def commit(self, loads: Sequence[Load], offsets: Mapping[Partition, int]) -> bool:
        """Return whether the request that ended the transaction was sent more than once."""


class Arrival(NamedTuple):
    fetched: Fetched
    fault: Fault | None = None
    """Why nothing more will come from this partition."""


class Consumer(Closable, Protocol):
    """None of these blocks longer than it is told to."""

    def start(self, positions: Mapping[Partition, int]) -> None:
        """Fetch these partitions, which are new or stopped, from these offsets."""

    def stop(self, partitions: Collection[Partition]) -> None: ...

    def fetch(self, timeout: float) -> dict[Partition, Arrival]: ...


class Standing(NamedTuple):
    held: frozenset[int]
    until: float
    """The time, on the monotonic clock, at which the session may be over."""


class Member(Closable, Protocol):
    def turn(self) -> Standing:
        """Do what the group needs. It returns at once."""


class Client(Protocol):
    def admin(self, watch: Watch) -> Admin: ...

    def producer(
        self, watch: Watch, transactional_id: str | None, group: str | None
    ) -> Producer: ...

    def consumer(self, watch: Watch, *, headers: bool) -> Consumer: ...

    def member(self, watch: Watch, group: str, topic: str) -> Member: ...

    def fault_of(self, error: BaseException) -> Fault: ...
