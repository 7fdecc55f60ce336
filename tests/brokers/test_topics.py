"""Topics and offsets, on every broker."""

import pytest

from snowstream.brokers import connect
from snowstream.brokers.interface import BrokerError, Outgoing, Partition, Refused, TopicPolicy
from tests.brokers.helpers import new_topic, numbered, read_all
from tests.support.kafka import unique_name


def test_creating_a_topic_again_changes_nothing(broker):
    name = unique_name()
    broker.create_topic(name, 3)
    before = broker.topics([name])
    broker.create_topic(name, 5)
    assert broker.topics([name, unique_name()]) == before
    assert before[name].partition_count == 3


def test_a_recreated_topic_has_another_id_and_is_empty(broker, admin):
    [partition] = new_topic(broker)
    name = partition.topic
    broker.send(name, numbered(3))
    old = broker.topics([name])[name]
    admin.delete_topic(name)
    assert broker.topics([name]) == {}
    broker.create_topic(name, 1)
    broker.send(name, numbered(1))
    assert broker.topics([name])[name].id != old.id
    assert broker.end_offsets([partition]) == {partition: 1}


def test_both_clients_spell_an_id_alike(kafka_settings):
    brokers = [
        connect(kafka_settings.model_copy(update={"client": client}))
        for client in ("kafka-python", "confluent")
    ]
    names = [new_topic(brokers[0])[0].topic for _ in range(4)]
    assert brokers[0].topics(names) == brokers[1].topics(names)
    for broker in brokers:
        broker.close()


def test_added_partitions_are_seen_and_used(broker, admin):
    [first] = new_topic(broker)
    broker.send(first.topic, numbered(1))
    admin.add_partitions(first.topic, 2)
    broker.create_topic(first.topic, 2)
    assert broker.topics([first.topic])[first.topic].partition_count == 2
    broker.send(first.topic, numbered(20))
    assert read_all(broker, Partition(first.topic, 1))


def test_policy_follows_the_settings(broker, admin):
    [(name, _)] = new_topic(broker, retention_ms=5000, max_message_bytes=2000)
    assert broker.policy(name) == TopicPolicy(False, 5000, None, 2000)
    admin.alter_topic(name, {"cleanup.policy": "compact"})
    assert broker.policy(name) == TopicPolicy(True, None, None, 2000)


def test_nothing_creates_a_missing_topic(broker):
    missing = Partition(unique_name(), 0)
    with pytest.raises(BrokerError, match=missing.topic):
        broker.send(missing.topic, numbered(1))
    with pytest.raises(BrokerError, match=missing.topic):
        broker.end_offsets([missing])
    with pytest.raises(BrokerError, match=missing.topic):
        broker.writer(unique_name()).commit({missing.topic: numbered(1)})
    assert broker.topics([missing.topic]) == {}


def test_a_bad_name_is_refused(broker):
    with pytest.raises(Refused, match="cannot name a topic"):
        broker.create_topic("two words", 1)


def test_offsets_by_end_and_by_time(broker, admin):
    partition, empty = both = new_topic(broker, 2, retention_ms=-1)
    records = [Outgoing(None, b"", partition=0, timestamp=t) for t in (1000, 3000, 2000, 4000)]
    broker.send(partition.topic, records)
    assert broker.end_offsets(both) == {partition: 4, empty: 0}
    found = [broker.offsets_at(both, time) for time in (0, 1001, 3001, 4001)]
    assert found == [{partition: offset, empty: 0} for offset in (0, 1, 3, 4)]
    admin.delete_records(partition, 2)
    assert broker.first_offsets(both) == {partition: 2, empty: 0}
    assert broker.offsets_at([partition], 0) == {partition: 2}


def test_asking_for_nothing_gives_nothing(broker):
    assert broker.topics([]) == broker.end_offsets([]) == broker.group_offsets("g", []) == {}
