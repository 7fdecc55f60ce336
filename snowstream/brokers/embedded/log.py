"""The partitions' logs. A row holds a batch of records with consecutive offsets."""

import json
import random
import time
from collections.abc import Iterator, Mapping, Sequence
from sqlite3 import Connection
from typing import NamedTuple

import msgpack

from snowstream.brokers.embedded.columns import from_columns, to_columns
from snowstream.brokers.interface import (
    BrokerError,
    Outgoing,
    Partition,
    Record,
    Refused,
    TopicPolicy,
)
from snowstream.brokers.records import group_by_partition, split_by_size, stored_size
from snowstream.brokers.topics import read_policy

# Kafka's defaults, except that nothing expires unless its topic says so.
DEFAULT_SETTINGS = {
    "cleanup.policy": "delete",
    "retention.ms": "-1",
    "retention.bytes": "-1",
    "max.message.bytes": "1048588",
}

# Reading from the middle of a batch decodes all of it.
MAX_ROW_BYTES = 256 << 10


class Watermarks(NamedTuple):
    """A partition's first offset, and the offset that its next record will get."""

    first: int
    end: int


class StoredBatch(NamedTuple):
    """Records encoded for one row of the table `batches`."""

    record_count: int
    max_timestamp: int
    compaction_key: bytes | None
    packed: bytes


class PartitionWrite(NamedTuple):
    """What one write adds to one partition."""

    partition: Partition
    policy: TopicPolicy
    batches: list[StoredBatch]


def policy_of(sql: Connection, topic: str) -> TopicPolicy:
    row = sql.execute("SELECT settings FROM topics WHERE name = ?", (topic,)).fetchone()
    if row is None:
        raise BrokerError(f"The topic {topic} does not exist.")
    return read_policy(DEFAULT_SETTINGS | json.loads(row[0]))


def partition_count(sql: Connection, topic: str) -> int:
    row = sql.execute("SELECT count(*) FROM partitions WHERE topic = ?", (topic,)).fetchone()
    return int(row[0])


def find_watermarks(sql: Connection, partition: Partition) -> Watermarks | None:
    row = sql.execute(
        "SELECT first_offset, end_offset FROM partitions WHERE topic = ? AND number = ?", partition
    ).fetchone()
    return None if row is None else Watermarks(*row)


def watermarks_of(sql: Connection, partition: Partition) -> Watermarks:
    watermarks = find_watermarks(sql, partition)
    if watermarks is None:
        raise BrokerError(f"The partition {partition} does not exist.")
    return watermarks


def prepare(sql: Connection, records: Mapping[str, Sequence[Outgoing]]) -> list[PartitionWrite]:
    """Check and encode records. This needs no write lock, so others do not wait for it."""
    writes = []
    for topic, outgoing in records.items():
        if not outgoing:
            continue
        policy, count = policy_of(sql, topic), partition_count(sql, topic)
        # Compaction deletes rows, so there each record has its own.
        max_bytes = 0 if policy.compacted else min(MAX_ROW_BYTES, policy.max_message_bytes)
        for number, group in group_by_partition(outgoing, count, random.randrange(count)).items():
            batches = [_pack(topic, policy, batch) for batch in split_by_size(group, max_bytes)]
            writes.append(PartitionWrite(Partition(topic, number), policy, batches))
    return writes


def _pack(topic: str, policy: TopicPolicy, batch: list[Outgoing]) -> StoredBatch:
    if stored_size(batch[0]) > policy.max_message_bytes:
        raise Refused(
            f"A record of {stored_size(batch[0]):,} bytes is too large for the topic {topic}, "
            f"whose max.message.bytes is {policy.max_message_bytes:,}."
        )
    if policy.compacted and batch[0].key is None:
        raise Refused(f"The topic {topic} is compacted, so each record needs a key.")
    assert len(batch) == 1 or not policy.compacted
    columns = to_columns(batch, _now_ms())
    compaction_key = batch[0].key if policy.compacted else None
    return StoredBatch(len(batch), max(columns[0]), compaction_key, msgpack.packb(columns))


def append(sql: Connection, write: PartitionWrite, *, marker: bool) -> None:
    """With `marker`, skip the offset that a transaction's end takes up in Kafka."""
    partition, now = write.partition, _now_ms()
    end = watermarks_of(sql, partition).end
    for count, max_timestamp, compaction_key, packed in write.batches:
        if compaction_key is not None:
            sql.execute(
                "DELETE FROM batches WHERE topic = ? AND number = ? AND compaction_key = ?",
                (*partition, compaction_key),
            )
        sql.execute(
            "INSERT INTO batches VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
            (*partition, end, end + count, max_timestamp, now, compaction_key, packed),
        )
        end += count
    sql.execute(
        "UPDATE partitions SET end_offset = ? WHERE topic = ? AND number = ?",
        (end + marker, *partition),
    )
    if write.policy.retention_ms is not None:
        _expire(sql, partition, stored_before=now - write.policy.retention_ms)


def _expire(sql: Connection, partition: Partition, stored_before: int) -> None:
    (oldest_kept,) = sql.execute(
        "SELECT first_offset FROM batches WHERE topic = ? AND number = ? AND stored_at >= ?"
        " ORDER BY end_offset LIMIT 1",
        (*partition, stored_before),
    ).fetchone()
    delete_before(sql, partition, oldest_kept)


def delete_before(sql: Connection, partition: Partition, offset: int) -> None:
    sql.execute(
        "DELETE FROM batches WHERE topic = ? AND number = ? AND end_offset <= ?",
        (*partition, offset),
    )
    sql.execute(
        "UPDATE partitions SET first_offset = max(first_offset, ?) WHERE topic = ? AND number = ?",
        (offset, *partition),
    )


def read(sql: Connection, partition: Partition, offset: int) -> Iterator[tuple[int, bytes]]:
    """The first offset and the bytes of each batch that holds this offset or later ones."""
    return sql.execute(
        "SELECT first_offset, records FROM batches"
        " WHERE topic = ? AND number = ? AND end_offset > ? ORDER BY end_offset",
        (*partition, offset),
    )


def unpack(first_offset: int, packed: bytes, *, with_headers: bool = False) -> list[Record]:
    timestamps, keys, values, headers = msgpack.unpackb(packed, use_list=False)
    return from_columns(first_offset, timestamps, keys, values, headers if with_headers else None)


def offset_at(sql: Connection, partition: Partition, timestamp: int) -> int:
    first, end = watermarks_of(sql, partition)
    batches = sql.execute(
        "SELECT first_offset, records FROM batches"
        " WHERE topic = ? AND number = ? AND max_timestamp >= ? ORDER BY end_offset",
        (*partition, timestamp),
    )
    records = (record for batch in batches for record in unpack(*batch))
    return next((r.offset for r in records if r.offset >= first and r.timestamp >= timestamp), end)


def _now_ms() -> int:
    return time.time_ns() // 1_000_000
