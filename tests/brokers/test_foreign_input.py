"""Both Kafka clients read what other producers and Kafka's cleaner leave in a topic."""

from contextlib import closing

import confluent_kafka
import pytest

from snowstream.brokers import connect
from snowstream.brokers.interface import Outgoing
from tests.brokers.helpers import (
    BAD_HEADER_NAME,
    new_topic,
    numbered,
    poll_until,
    read_all,
    read_to,
    values,
)
from tests.support.admin import wait_until
from tests.support.kafka import unique_name


@pytest.fixture
def broker_settings(kafka_settings):
    return kafka_settings


def transactional_producer(kafka):
    config = {"bootstrap.servers": kafka.servers, "retry.backoff.ms": 5}
    producer = confluent_kafka.Producer(config | {"transactional.id": unique_name()})
    producer.init_transactions(30)
    return producer


def begin(producer, partition, value):
    producer.begin_transaction()
    for _ in range(2):
        producer.produce(partition.topic, value, b"key", partition.number)
    assert producer.flush(30) == 0


def test_aborted_records_are_never_read(broker, kafka):
    [partition] = new_topic(broker)
    one, other = transactional_producer(kafka), transactional_producer(kafka)
    begin(one, partition, b"aborted")
    begin(other, partition, b"first")
    one.abort_transaction(30)
    other.commit_transaction(30)
    begin(one, partition, b"second")
    one.commit_transaction(30)
    begin(one, partition, b"aborted")
    one.abort_transaction(30)
    assert values(read_all(broker, partition)) == [b"first"] * 2 + [b"second"] * 2
    reader = broker.reader()
    reader.seek({partition: 1})  # Inside a transaction that was aborted.
    assert values(read_to(reader, partition, 12)) == [b"first"] * 2 + [b"second"] * 2


def test_an_open_transaction_holds_back_only_its_partition(broker, kafka):
    held, free = new_topic(broker, 2)
    broker.send(held.topic, numbered(1, partition=0))
    begin(producer := transactional_producer(kafka), held, b"open")
    broker.send(held.topic, numbered(1, start=1, partition=0) + numbered(3, partition=1))
    assert broker.end_offsets([held]) == {held: 1}
    assert broker.end_offsets([held], committed=False) == {held: 4}
    reader = broker.reader()
    reader.seek({held: 0, free: 0})
    seen = poll_until(reader, lambda seen: sum(f.at_end for f in seen.values()) == 2)
    assert (seen[held].position, seen[free].position) == (1, 3)
    producer.commit_transaction(30)
    assert values(read_to(reader, held, 5)) == [b"open", b"open", b"value 1"]


@pytest.mark.parametrize("codec", ["gzip", "snappy", "lz4", "zstd"])
def test_every_codec_is_written_and_read(broker, broker_settings, codec):
    [partition] = new_topic(broker)
    [recompressed] = new_topic(broker, compression_type=codec)  # As Java does it.
    options = {"kafka-python": "compression_type", "confluent": "compression.type"}
    for client, key in options.items():
        settings = {"servers": broker_settings.servers, "client": client, "options": {key: codec}}
        with closing(connect(type(broker_settings)(**settings))) as sender:
            sender.send(partition.topic, numbered(500))
    broker.send(recompressed.topic, numbered(500))
    assert values(read_all(broker, partition)) == values(numbered(500)) * 2
    assert values(read_all(broker, recompressed)) == values(numbered(500))


@pytest.mark.parametrize("headers", [False, True])
def test_a_header_name_that_is_not_utf8_stops_nothing(broker, broker_settings, headers):
    [partition] = new_topic(broker)
    odd = Outgoing(None, b"odd", [(BAD_HEADER_NAME, b"")])
    with closing(connect(broker_settings.model_copy(update={"client": "kafka-python"}))) as sender:
        sender.send(partition.topic, [odd, Outgoing(None, b"next")])
    assert values(read_all(broker, partition, headers=headers)) == [b"odd", b"next"]


def test_the_brokers_own_timestamps_are_used_where_it_sets_them(broker):
    [partition] = new_topic(broker, message_timestamp_type="LogAppendTime")
    broker.send(partition.topic, [Outgoing(None, b"", timestamp=time) for time in (1, 5000)])
    first, second = (record.timestamp for record in read_all(broker, partition))
    assert 1e12 < first <= second < first + 4000


def test_a_compacted_topic_is_read_to_its_end(broker, kafka):
    [partition] = new_topic(
        broker,
        cleanup_policy="compact",
        segment_ms=50,
        delete_retention_ms=0,
        min_cleanable_dirty_ratio=0,
    )
    begin(aborter := transactional_producer(kafka), partition, b"aborted")
    aborter.abort_transaction(30)
    writer = broker.writer(unique_name())
    writer.commit({partition.topic: [Outgoing(b"kept", b"kept"), Outgoing(b"key", b"old")]})

    def values_once_compacted():
        writer.commit({partition.topic: [Outgoing(b"key", b"new")]})
        found = values(read_all(broker, partition))
        return None if b"old" in found else set(found)

    assert wait_until(values_once_compacted, timeout=60) == {b"kept", b"new"}
