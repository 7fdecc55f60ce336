from collections.abc import Iterable, Sequence

from snowstream.brokers.interface import Headers, Outgoing, Record

def memory_size(records: list[Record]) -> int:
    """About how many bytes they take in this process."""

def outgoing(
    keys: list[bytes | None], values: list[bytes], headers: Sequence[Headers]
) -> list[Outgoing]:
    """A record for each value, with its key and its headers."""

def partition_for(key: bytes, partition_count: int) -> int:
    """The partition that Kafka's Java client picks for this key."""

def group_by_partition(
    records: Iterable[Outgoing], partition_count: int, keyless_partition: int
) -> dict[int, list[Outgoing]]:
    """The records of each partition that gets any, in their order."""

def stored_size(record: Outgoing) -> int:
    """The most that the record counts against a topic's `max_message_bytes`."""

def split_by_size(records: list[Outgoing], max_bytes: int) -> list[list[Outgoing]]:
    """Runs that each fit a batch of this size. A record that is larger stands alone."""
