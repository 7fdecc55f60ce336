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
MAX_BATCH_BYTES = 256 << 10


class Extent(NamedTuple):
    first: int
    end: int


class Batch(NamedTuple):
    record_count: int
    max_timestamp: int
    compaction_key: bytes | None
    packed: bytes


class Addition(NamedTuple):
    """What one write adds to one partition."""

    partition: Partition
    policy: TopicPolicy
    batches: list[Batch]


def policy_of(sql: Connection, topic: str) -> TopicPolicy:
    row = sql.execute("SELECT settings FROM topics WHERE name = ?", (topic,)).fetchone()
    if row is None:
        raise BrokerError(f"The topic {topic} does not exist.")
    return read_policy(DEFAULT_SETTINGS | json.loads(row[0]))


def partition_count(sql: Connection, topic: str) -> int:
    row = sql.execute("SELECT count(*) FROM partitions WHERE topic = ?", (topic,)).fetchone()
    return int(row[0])


def find_extent(sql: Connection, partition: Partition) -> Extent | None:
    row = sql.execute(
        "SELECT first_offset, end_offset FROM partitions WHERE topic = ? AND number = ?", partition
    ).fetchone()
    return None if row is None else Extent(*row)


def extent_of(sql: Connection, partition: Partition) -> Extent:
    extent = find_extent(sql, partition)
    if extent is None:
        raise BrokerError(f"The partition {partition} does not exist.")
    return extent


def prepare(sql: Connection, records: Mapping[str, Sequence[Outgoing]]) -> list[Addition]:
    """Check and encode records. This needs no write lock, so others do not wait for it."""
    additions = []
    for topic, outgoing in records.items():
        if not outgoing:
            continue
        policy, count = policy_of(sql, topic), partition_count(sql, topic)
        # Compaction deletes rows, so there each record has its own.
        max_bytes = 0 if policy.compacted else min(MAX_BATCH_BYTES, policy.max_message_bytes)
        for number, group in group_by_partition(outgoing, count, random.randrange(count)).items():
            batches = [_pack(topic, policy, run) for run in split_by_size(group, max_bytes)]
            additions.append(Addition(Partition(topic, number), policy, batches))
    return additions


def _pack(topic: str, policy: TopicPolicy, run: list[Outgoing]) -> Batch:
    if stored_size(run[0]) > policy.max_message_bytes:
        raise Refused(
            f"A record of {stored_size(run[0]):,} bytes is too large for the topic {topic}, "
            f"whose max.message.bytes is {policy.max_message_bytes:,}."
        )
    if policy.compacted and run[0].key is None:
        raise Refused(f"The topic {topic} is compacted, so each record needs a key.")
    columns = to_columns(run, _now_ms())
    compaction_key = run[0].key if policy.compacted else None
    return Batch(len(run), max(columns[0]), compaction_key, msgpack.packb(columns))


def append(sql: Connection, addition: Addition, *, marker: bool) -> None:
    """With `marker`, skip the offset that a transaction's end takes up in Kafka."""
    partition, now = addition.partition, _now_ms()
    end = extent_of(sql, partition).end
    for count, max_timestamp, compaction_key, packed in addition.batches:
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
    if addition.policy.retention_ms is not None:
        _expire(sql, partition, stored_before=now - addition.policy.retention_ms)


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
    first, end = extent_of(sql, partition)
    batches = sql.execute(
        "SELECT first_offset, records FROM batches"
        " WHERE topic = ? AND number = ? AND max_timestamp >= ? ORDER BY end_offset",
        (*partition, timestamp),
    )
    records = (record for batch in batches for record in unpack(*batch))
    return next((r.offset for r in records if r.offset >= first and r.timestamp >= timestamp), end)


def _now_ms() -> int:
    return time.time_ns() // 1_000_000
