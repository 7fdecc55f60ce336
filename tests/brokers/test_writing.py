"""Transactions, on every broker."""

import random
from contextlib import closing

import pytest
from kafka import TopicPartition

from snowstream.brokers import connect
from snowstream.brokers.interface import BrokerError, Fenced, Outgoing, Refused
from snowstream.brokers.records import stored_size
from tests.brokers.helpers import new_topic, numbered, read_all, values
from tests.support.admin import admin_for, wait_until
from tests.support.kafka import unique_name


def test_a_commit_writes_records_markers_and_offsets(broker):
    [source], [first], [second] = (new_topic(broker) for _ in range(3))
    group = unique_name()
    assert broker.group_offsets(group, [source]) == {}
    writer = broker.writer(unique_name(), group)
    writer.commit({first.topic: numbered(2), second.topic: numbered(1)}, {source: 7})
    writer.commit({first.topic: numbered(1, start=2), second.topic: []}, {source: 9})
    writer.commit({})
    assert not writer.is_spent
    assert [record.offset for record in read_all(broker, first)] == [0, 1, 3]
    wait_until(lambda: broker.end_offsets([first, second]) == {first: 5, second: 2})
    wait_until(lambda: broker.group_offsets(group, [source, first]) == {source: 9})


def test_a_newer_writer_fences_the_older(broker):
    [partition] = new_topic(broker)
    name = unique_name()
    old = broker.writer(name, name)
    old.commit({partition.topic: numbered(1)})
    new = broker.writer(name, name)
    with pytest.raises(Fenced):
        old.commit({partition.topic: numbered(1, start=1)}, {partition: 1})
    new.commit({partition.topic: numbered(1, start=2)})
    assert values(read_all(broker, partition)) == [b"value 0", b"value 2"]
    assert broker.group_offsets(name, [partition]) == {}


def test_one_refused_record_keeps_all_from_being_committed(broker):
    [roomy], [tight] = new_topic(broker), new_topic(broker, max_message_bytes=1000)
    name = unique_name()
    too_large = [*numbered(2), Outgoing(b"key", bytes(1000)), *numbered(2)]
    writer = broker.writer(name, name)
    with pytest.raises(Refused, match=r"max\.message\.bytes"):
        writer.commit({roomy.topic: numbered(3), tight.topic: too_large}, {roomy: 3})
    writer.close()
    broker.writer(name)
    assert read_all(broker, roomy) == read_all(broker, tight) == []
    assert broker.group_offsets(name, [roomy]) == {}


def test_a_partition_that_does_not_exist_fails_the_commit(broker):
    [partition] = new_topic(broker)
    with pytest.raises(BrokerError):
        broker.writer(unique_name()).commit({partition.topic: numbered(1, partition=1)})


def test_a_compacted_topic_refuses_a_record_without_a_key(broker):
    [partition] = new_topic(broker, cleanup_policy="compact")
    with pytest.raises(Refused, match="key"):
        broker.send(partition.topic, [Outgoing(b"key", b""), Outgoing(None, b"")])


@pytest.mark.parametrize("limit", [2000, 1048588, 3 << 20])
def test_records_go_through_up_to_the_topics_limit(broker, limit):
    [partition] = new_topic(broker, max_message_bytes=limit)
    empty = Outgoing(b"key", b"", [("source", b"somewhere")])
    largest = empty._replace(value=bytes(limit - stored_size(empty)))
    sent = [*numbered(300), largest, largest, *numbered(300)]
    broker.writer(unique_name()).commit({partition.topic: sent})
    assert values(read_all(broker, partition)) == values(sent)


def test_fifty_megabytes_go_through_in_one_transaction(broker, admin):
    [partition] = new_topic(broker, cleanup_policy="compact")
    chunks = [Outgoing(b"%d" % n, random.Random(n).randbytes(512 << 10)) for n in range(100)]
    broker.writer(unique_name()).commit({partition.topic: chunks})
    is_same = values(read_all(broker, partition)) == values(chunks)
    assert is_same
    admin.delete_topic(partition.topic)


def test_many_records_keep_their_order(broker):
    [partition] = new_topic(broker)
    sent = numbered(120_000)
    broker.send(partition.topic, sent)
    is_same = values(read_all(broker, partition)) == values(sent)
    assert is_same


def test_the_offsets_of_quiet_partitions_are_committed_again(kafka_settings, monkeypatch):
    with closing(connect(kafka_settings)) as broker, closing(admin_for(kafka_settings)) as admin:
        both = quiet, busy = new_topic(broker, 2)
        writer = broker.writer(group := unique_name(), group)
        writer.commit({}, {quiet: 5, busy: 5})
        wait_until(lambda: broker.group_offsets(group, both))
        admin.client.delete_group_offsets(group, [TopicPartition(*quiet)])  # As their expiry does.
        writer.commit({}, {busy: 6})
        wait_until(lambda: broker.group_offsets(group, both) == {busy: 6})
        monkeypatch.setattr("snowstream.brokers.kafka.writer.OFFSET_REFRESH_INTERVAL", 0)
        writer.commit({}, {busy: 7})
        wait_until(lambda: broker.group_offsets(group, both) == {quiet: 5, busy: 7})
