"""What the service needs from a broker. Every call returns or raises within a deadline."""

from collections.abc import Callable, Collection, Mapping, Sequence
from typing import NamedTuple, Protocol

from snowstream.errors import SnowstreamError, UsageError

Headers = Sequence[tuple[str, bytes | None]]

NO_TIMESTAMP = -1

# Seconds that a call waits for a broker that gives no sign of progress. A cluster gets longer.
DEADLINE = 10.0

# With three copies, two can confirm each write while a broker is away.
DEFAULT_COPIES = 3


class BrokerError(SnowstreamError):
    """The broker did not answer, or refused for a reason that may pass."""


class Fenced(BrokerError):
    """A newer writer has taken the transactional id."""


class OffsetGone(BrokerError):
    """A reader's position lies outside its partition, or the partition is no more."""


class Refused(UsageError):
    """A refusal that no retry will mend: a login, a permission, a certificate or a size limit."""


class Partition(NamedTuple):
    """One partition of a topic."""

    topic: str
    number: int

    def __str__(self) -> str:
        return f"{self.topic}/{self.number}"


class CorruptBatch(SnowstreamError):
    """A stored record batch that cannot be read. It is no `BrokerError`: no retry mends it.

    Its checksum is wrong, it cannot be decompressed, or its records are malformed. The offsets
    from `start` up to, but not including, `end` are unreadable, and reading can go on at `end`.
    """

    def __init__(self, partition: Partition, start: int, end: int, cause: str) -> None:
        assert start < end, (start, end)
        super().__init__(partition, start, end, cause)  # All of them, so that it can be pickled.
        self.partition = partition
        self.start = start
        self.end = end
        self.cause = cause

    def __str__(self) -> str:
        return (
            f"{self.partition} has a corrupt record batch: offsets {self.start} to {self.end - 1} "
            f"cannot be read ({self.cause})."
        )


class Topic(NamedTuple):
    """A topic's identity and size."""

    id: str
    """Changes when the topic is recreated. Every client spells it alike."""
    partition_count: int


class TopicPolicy(NamedTuple):
    """The settings of a topic that decide what it accepts and how long it keeps it."""

    compacted: bool
    retention_ms: int | None
    """None when nothing is deleted for its age."""
    retention_bytes: int | None
    max_message_bytes: int


class Replication(NamedTuple):
    """How many copies a topic has, in its worst partition."""

    copies: int
    in_sync: int
    min_in_sync: int
    """Its min.insync.replicas: with fewer copies in sync, writes are refused."""
    brokers: int
    """How many the cluster has up."""


class Record(NamedTuple):
    """A committed record, as it is read."""

    offset: int
    timestamp: int
    """Milliseconds since 1970, or NO_TIMESTAMP."""
    key: bytes | None
    value: bytes | None
    headers: Headers = ()


class Outgoing(NamedTuple):
    """A record to write. With no partition named, a key picks one as the Java client does."""

    key: bytes | None
    value: bytes | None
    headers: Headers = ()
    partition: int | None = None
    timestamp: int | None = None


class Fetched(NamedTuple):
    """What one poll has read from one partition."""

    records: list[Record]
    position: int
    """Where reading goes on: past these records, and past markers and aborted records."""
    at_end: bool
    """The broker had nothing more that was committed when it answered."""


class Reader(Protocol):
    """Reads committed records from partitions that the caller picks."""

    def seek(self, positions: Mapping[Partition, int]) -> None:
        """Read these partitions from these offsets. Other partitions go on as they were."""

    def pause(self, partitions: Collection[Partition]) -> None:
        """Return nothing from exactly these partitions, until the next call. Cheap to repeat."""

    def poll(self, timeout: float) -> dict[Partition, Fetched]:
        """Return, as soon as there are any, the partitions whose position or `at_end` changed.

        The first answer after a seek counts as a change. One call returns a bounded number of
        bytes. While the broker is away it returns nothing or raises, and goes on afterwards. After
        `OffsetGone` it raises again, until that partition is sought or paused. So it does after
        `CorruptBatch`, which comes once every record before that batch has been returned.
        """

    def close(self) -> None: ...


class Writer(Protocol):
    """A transactional producer. After any error, close it: the commit may or may not have held."""

    def commit(
        self,
        records: Mapping[str, Sequence[Outgoing]],
        offsets: Mapping[Partition, int] | None = None,
    ) -> None:
        """Write the records, by topic, and the group's offsets, all or none."""

    @property
    def is_spent(self) -> bool:
        """Whether it refuses to commit: a late copy of its last commit could end the next one."""

    def close(self) -> None: ...


class Membership(Protocol):
    """A member of a consumer group, which shares out a topic's partitions.

    The assignment is sticky: a new member gets partitions only from those that have too many.
    """

    def assigned(self) -> frozenset[int]:
        """The partitions held now. It never blocks, and is empty once the session may be over.

        Raises `Refused` once the group has turned this member away for good.
        """

    def leave(self) -> None:
        """Hand the partitions to the other members at once."""


class Broker(Protocol):
    """A connection to Kafka or to the embedded broker. It makes readers, writers and members."""

    def topics(self, names: Collection[str]) -> dict[str, Topic]:
        """Ask afresh for these topics. Missing ones are left out, and never created."""

    def policy(self, topic: str) -> TopicPolicy: ...

    def replication(self, topic: str) -> Replication: ...

    def create_topic(
        self,
        name: str,
        partition_count: int,
        settings: Mapping[str, str] | None = None,
        *,
        copies: int | None = None,
    ) -> None:
        """Create it with these Kafka topic settings unless it exists; return once it is usable.

        Unless told otherwise, it is not compacted, and has DEFAULT_COPIES or one on every broker.
        """

    def first_offsets(self, partitions: Collection[Partition]) -> dict[Partition, int]: ...

    def end_offsets(
        self, partitions: Collection[Partition], *, committed: bool = True
    ) -> dict[Partition, int]:
        """Where committed reading ends for now or, if not `committed`, where the log does."""

    def offsets_at(self, partitions: Collection[Partition], timestamp: int) -> dict[Partition, int]:
        """The first offset at or after this time, or the committed end."""

    def group_offsets(self, group: str, partitions: Collection[Partition]) -> dict[Partition, int]:
        """The group's committed offsets, where it has any."""

    def send(self, topic: str, records: Sequence[Outgoing]) -> None:
        """Write outside any transaction, in order and once each; return when all are stored."""

    def reader(self, *, headers: bool = False) -> Reader: ...

    def writer(self, transactional_id: str, group: str | None = None) -> Writer:
        """Take the id: earlier holders are fenced, and their open transaction has been ended."""

    def meanwhile(self, call: Callable[[], None]) -> Callable[[], None]:
        """Start a writer's call beside the caller, and return a function that waits for its end.

        A broker that cannot run it so leaves the whole call to that function.
        """

    def join(self, group: str, topic: str) -> Membership:
        """Start to join, and return without waiting for an assignment."""

    def close(self) -> None: ...
