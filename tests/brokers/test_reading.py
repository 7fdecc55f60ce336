"""Readers, on every broker."""

import time

import pytest
from kafka.partitioner import murmur2

from snowstream.brokers.interface import Fetched, OffsetGone, Outgoing, Partition
from tests.brokers.helpers import new_topic, numbered, poll_until, read_all, read_to, values
from tests.support.kafka import unique_name


def at_end(*partitions):
    return lambda seen: all(p in seen and seen[p].at_end for p in partitions)


def test_records_come_back_as_they_were_sent(broker):
    [partition] = new_topic(broker, retention_ms=-1)
    headers = (("reason", b"\xff"), ("é", None), ("reason", b""))
    sent = [
        Outgoing(b"key", b"value", headers, timestamp=1234),
        Outgoing(None, b""),
        Outgoing(b"", None),
        Outgoing(None, None),
    ]
    before = time.time() * 1000 - 1
    broker.send(partition.topic, sent)
    records = read_all(broker, partition, headers=True)
    assert [(r.key, r.value, r.headers) for r in records] == [record[:3] for record in sent]
    assert [record.offset for record in records] == [0, 1, 2, 3]
    assert records[0].timestamp == 1234
    assert all(before <= record.timestamp <= time.time() * 1000 + 1 for record in records[1:])
    assert read_all(broker, partition)[0].headers == ()


def test_keys_pick_partitions_as_in_java(broker):
    partitions = new_topic(broker, 3)
    keys = [bytes(range(200, 200 + length)) for length in range(30)]
    broker.send(partitions[0].topic, [Outgoing(key, b"") for key in keys])
    for partition in partitions:
        expected = [key for key in keys if (murmur2(key) & 0x7FFFFFFF) % 3 == partition.number]
        assert [record.key for record in read_all(broker, partition)] == expected


def test_the_first_answer_after_a_seek_counts_as_a_change(broker):
    [partition] = new_topic(broker)
    broker.send(partition.topic, numbered(5))
    reader = broker.reader()
    for offset in (5, 5, 2, 0, 5):
        reader.seek({partition: offset})
        fetched = poll_until(reader, at_end(partition))[partition]
        assert ([r.offset for r in fetched.records], fetched.position) == ([*range(offset, 5)], 5)
    assert reader.poll(0.3) == {}


def test_a_seek_leaves_other_partitions_as_they_were(broker):
    first, second = new_topic(broker, 2)
    broker.send(first.topic, numbered(3, partition=0) + numbered(3, partition=1))
    reader = broker.reader()
    reader.seek({first: 0})
    assert len(read_to(reader, first, 3)) == 3
    reader.seek({second: 1})
    broker.send(first.topic, numbered(1, start=3, partition=0))
    seen = poll_until(reader, at_end(first, second))
    assert values(seen[first].records) == [b"value 3"]
    assert values(seen[second].records) == [b"value 1", b"value 2"]


def test_a_paused_backlog_loses_nothing_and_holds_up_no_other(broker):
    busy, quiet = new_topic(broker, 2)
    backlog = [Outgoing(b"%d" % n, bytes(10_000), partition=0) for n in range(4000)]
    broker.send(busy.topic, backlog)
    reader = broker.reader()
    reader.seek({busy: 0, quiet: 0})
    start = poll_until(reader, lambda seen: busy in seen)[busy]
    assert 0 < len(start.records) < len(backlog) and not start.at_end
    reader.pause([busy])
    for turn in range(1, 6):
        broker.send(busy.topic, numbered(1, partition=1))
        seen = poll_until(reader, lambda s, end=turn: quiet in s and s[quiet].position == end)
        assert busy not in seen
    reader.pause([])
    records = start.records + read_to(reader, busy, len(backlog))
    assert [record.key for record in records] == [record.key for record in backlog]


def test_a_seek_while_paused_drops_what_was_fetched_ahead(broker):
    [partition] = new_topic(broker)
    reader = broker.reader()
    reader.seek({partition: 0})
    poll_until(reader, at_end(partition))
    reader.pause([partition])
    broker.send(partition.topic, numbered(5))
    assert reader.poll(0.3) == {}
    reader.seek({partition: 3})
    assert reader.poll(0.1) == {}
    reader.pause([])
    assert [record.offset for record in read_to(reader, partition, 5)] == [3, 4]


def test_the_position_passes_a_marker_that_retention_left_alone(broker, admin):
    [partition] = new_topic(broker)
    broker.writer(unique_name()).commit({partition.topic: numbered(2)})
    read_all(broker, partition)
    admin.delete_records(partition, 2)
    reader = broker.reader()
    reader.seek({partition: 2})
    seen = poll_until(reader, lambda seen: partition in seen and seen[partition].position > 2)
    assert seen[partition] == Fetched([], 3, at_end=True)


@pytest.mark.parametrize("offset", [1, 99])
def test_an_offset_outside_the_log_is_gone_until_the_next_seek(broker, admin, offset):
    [partition] = new_topic(broker)
    broker.send(partition.topic, numbered(5))
    admin.delete_records(partition, 3)
    reader = broker.reader()
    reader.seek({partition: offset})
    for _ in range(2):
        with pytest.raises(OffsetGone, match=str(partition)):
            poll_until(reader, bool)
    reader.seek({partition: 3})
    assert values(read_to(reader, partition, 5)) == [b"value 3", b"value 4"]


def test_a_deleted_topic_is_gone_and_stays_so(broker, admin):
    [partition] = new_topic(broker)
    reader = broker.reader()
    reader.seek({partition: 0})
    poll_until(reader, at_end(partition))
    admin.delete_topic(partition.topic)
    with pytest.raises(OffsetGone, match=str(partition)):
        poll_until(reader, lambda _: False)
    assert broker.topics([partition.topic]) == {}


def test_a_partition_that_is_gone_takes_nothing_from_the_others(broker):
    [partition] = new_topic(broker)
    missing = Partition(unique_name(), 0)
    reader = broker.reader()
    reader.seek({partition: 0, missing: 0})
    with pytest.raises(OffsetGone, match=str(missing)):
        poll_until(reader, lambda _: False)
    reader.pause([missing])
    broker.send(partition.topic, numbered(2))
    assert len(read_to(reader, partition, 2)) == 2
