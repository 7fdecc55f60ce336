"""What kafka-python does by itself, beside what it does with the cures that use its private names.

When the first half of a test fails, the client has been mended and that cure can go. Cures that
show in behaviour, such as a commit that was sent twice, are tested with the other brokers.
"""

import socket
import struct
import threading
import time
from contextlib import closing, suppress
from types import SimpleNamespace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from kafka import KafkaAdminClient, KafkaConsumer, KafkaProducer, TopicPartition
from kafka.admin import ConfigResource
from kafka.consumer.fetcher import Fetcher
from kafka.errors import CorruptRecordError, KafkaError, KafkaTimeoutError
from kafka.record import MemoryRecords, MemoryRecordsBuilder
from kafka.record.default_records import DefaultRecordBatch, DefaultRecordBatchBuilder

from snowstream.brokers import BrokerSettings, connect
from snowstream.brokers.interface import BrokerError, Fenced, Outgoing, Record
from snowstream.brokers.kafka.background import in_background, is_done_within
from snowstream.brokers.kafka_python.batches import decode_records, encode_records
from snowstream.brokers.kafka_python.committed import read_committed
from snowstream.brokers.kafka_python.internals import BatchSender, open_client
from snowstream.brokers.records import stored_size
from tests.brokers.helpers import BAD_HEADER_NAME, new_topic, numbered, read_all, values
from tests.support.admin import wait_until
from tests.support.kafka import free_port, unique_name

HEADER_SIZE = DefaultRecordBatch.HEADER_STRUCT.size


@pytest.fixture
def broker_settings(kafka):
    return BrokerSettings(servers=kafka.servers)


def batch_of(records, magic=2):
    builder = MemoryRecordsBuilder(magic, 0, 1 << 20)
    for key, value, headers, _, timestamp in records:
        builder.append(timestamp, key, value, list(headers))
    builder.close()
    return bytes(builder.buffer())


def empty_control_batch():
    class Builder(DefaultRecordBatchBuilder):
        def _get_attributes(self, *_):
            return self.CONTROL_MASK | self.TRANSACTIONAL_MASK

    return bytes(Builder(2, 0, True, 7, 0, -1, 0).build())


def read_by_the_client(data):
    partition = TopicPartition("topic", 0)
    return Fetcher.PartitionRecords(0, partition, MemoryRecords(data), isolation_level=1).take()


def fetch_result_of(data):
    response = SimpleNamespace(
        records=data, aborted_transactions=None, last_stable_offset=1, high_watermark=100
    )
    return read_committed(response, 0, with_headers=True)[0]


def read_by_us(data):
    return fetch_result_of(data).fetched


@pytest.mark.parametrize(("base_offset", "count"), [(0, 101), (99, 0)])
def test_a_batch_past_the_high_watermark_is_damaged_only_after_a_gap(base_offset, count):
    data = batch_of(numbered(101, timestamp=5))
    result = fetch_result_of(struct.pack(">q", base_offset) + data[8:])
    assert (len(result.fetched.records), result.damage is None) == (count, count > 0)


def test_an_empty_control_batch():
    with pytest.raises(RuntimeError):
        read_by_the_client(empty_control_batch())
    assert read_by_us(empty_control_batch()) == ([], 1, True)


def test_a_header_name_that_is_not_utf8():
    data = batch_of([Outgoing(None, b"value", [(BAD_HEADER_NAME, b"")], timestamp=5)])
    with pytest.raises(CorruptRecordError):
        read_by_the_client(data)
    assert read_by_us(data).records == [Record(0, 5, None, b"value", (("\ufffd", b""),))]


def test_creating_topics_against_its_setting(broker, kafka):
    config = {"bootstrap_servers": kafka.servers, "allow_auto_create_topics": False}
    spared, created = unique_name(), unique_name()
    with open_client(KafkaConsumer, config, print) as cured, KafkaConsumer(**config) as plain:
        for consumer, topic in [(cured, spared), (plain, created)]:
            consumer.assign([TopicPartition(topic, 0)])
            consumer.poll(timeout_ms=300)
        wait_until(lambda: plain.poll(timeout_ms=50) or broker.topics([created]))
    assert broker.topics([spared]) == {}


def test_leaking_a_thread_when_it_cannot_connect():
    def threads_left_by(open_consumer):
        name = unique_name()
        config = {"bootstrap_servers": f"127.0.0.1:{free_port()}", "bootstrap_timeout_ms": 100}
        with pytest.raises(KafkaTimeoutError):
            open_consumer(config | {"client_id": name})
        return sum(name in thread.name for thread in threading.enumerate())

    assert threads_left_by(lambda config: KafkaConsumer(**config)) == 1
    assert threads_left_by(lambda config: open_client(KafkaConsumer, config, print)) == 0


def test_waiting_for_ever_in_a_tls_handshake():
    with socket.create_server(("127.0.0.1", 0)) as silent:
        config = {
            "bootstrap_servers": f"127.0.0.1:{silent.getsockname()[1]}",
            "bootstrap_timeout_ms": 200,
            "security_protocol": "SSL",
        }
        plain = in_background(lambda: KafkaConsumer(**config))
        with pytest.raises(KafkaTimeoutError):
            open_client(KafkaConsumer, config, print)
        assert not is_done_within(plain, 0.5)


def test_spending_all_its_time_on_one_frozen_bootstrap_server(kafka):
    with socket.create_server(("127.0.0.1", 0)) as frozen:
        servers = [f"127.0.0.1:{frozen.getsockname()[1]}", kafka.servers]
        with pytest.raises(KafkaTimeoutError):
            for _ in range(30):
                KafkaAdminClient(bootstrap_servers=servers, bootstrap_timeout_ms=1000).close()


def test_forgetting_a_commit_when_the_coordinator_is_away(faulty):
    with closing(connect(BrokerSettings(servers=faulty.servers))) as broker:
        [partition] = new_topic(broker)
    plain = KafkaProducer(bootstrap_servers=faulty.servers, transactional_id=unique_name())
    plain.init_transactions()
    plain.begin_transaction()
    plain.send(partition.topic, b"value").get(10)
    faulty.proxy.cut()
    time.sleep(0.3)
    commit = in_background(plain.commit_transaction)
    time.sleep(0.3)
    faulty.proxy.restore()
    assert not is_done_within(commit, 2)
    BatchSender(plain).abandon()


def test_taking_a_missing_topic_for_one_without_settings(broker, kafka):
    name = unique_name()
    with KafkaAdminClient(bootstrap_servers=kafka.servers) as admin:
        assert admin.describe_configs([ConfigResource("topic", name)]) == {"topic": {name: {}}}
    with pytest.raises(BrokerError, match=name):
        broker.policy(name)


def test_losing_track_of_a_batch_that_is_too_large(broker, kafka):
    [partition] = new_topic(broker, max_message_bytes=200)
    plain = KafkaProducer(bootstrap_servers=kafka.servers, linger_ms=5000)
    for record in numbered(20):
        plain.send(partition.topic, record.value)
    with pytest.raises(KafkaError, match="Future not done"):
        plain.flush(10)
    BatchSender(plain).abandon()
    cured = BatchSender(producer := KafkaProducer(bootstrap_servers=kafka.servers))
    producer.partitions_for(partition.topic)
    assert cured.append(TopicPartition(*partition), numbered(20)).wait(10)
    cured.abandon()


def test_a_writer_fenced_between_two_batches_commits_neither(broker, monkeypatch):
    [partition] = new_topic(broker)
    name, successors = unique_name(), []
    writer, append = broker.writer(name), BatchSender.append

    def append_and_be_fenced(batches, *arguments):
        written = append(batches, *arguments)
        if not successors:
            assert written.wait(10)
            successors.append(broker.writer(name))
        return written

    monkeypatch.setattr(BatchSender, "append", append_and_be_fenced)
    with pytest.raises(Fenced):
        writer.commit({partition.topic: [Outgoing(None, bytes(400_000))] * 2})
    successors[0].commit({partition.topic: numbered(1)})
    assert values(read_all(broker, partition)) == [b"value 0"]


def test_closing_ends_every_thread(kafka):
    name = unique_name()
    with closing(connect(BrokerSettings(servers=kafka.servers, options={"client_id": name}))) as b:
        [partition] = new_topic(b)
        b.send(partition.topic, numbered(1))
        parts = [b.writer(name), b.reader(), b.join(name, partition.topic)]
        b.writer(f"{name}-dropped")
        wait_until(parts[-1].assigned)
        assert any(name in thread.name for thread in threading.enumerate())
    wait_until(lambda: not any(name in thread.name for thread in threading.enumerate()))


contents = st.none() | st.binary(max_size=200)
outgoing = st.builds(
    Outgoing,
    contents,
    contents,
    st.lists(st.tuples(st.text(max_size=5), contents), max_size=3).map(tuple),
    st.none(),
    st.integers(-1, 2**62),
)


@settings(derandomize=True, deadline=None, max_examples=25)
@given(st.lists(outgoing, min_size=1, max_size=80))
def test_batches_are_coded_as_the_client_codes_them(records):
    data, times = batch_of(records), [record.timestamp for record in records]
    assert encode_records(records, now=0) == (data[HEADER_SIZE:], times[0], max(times))
    expected = [Record(n, r.timestamp, r.key, r.value, r.headers) for n, r in enumerate(records)]
    assert read_by_us(data).records == expected
    assert len(batch_of(records[:1])) <= stored_size(records[0])


@settings(derandomize=True, deadline=None, max_examples=300)
@given(st.data())
def test_a_damaged_batch_is_an_error_and_never_read_past_its_end(data):
    encoded = bytearray(encode_records(numbered(3, headers=[("name", b"value")]), now=0)[0])
    encoded[data.draw(st.integers(0, len(encoded) - 1))] = data.draw(st.integers(0, 255))
    encoded = bytes(encoded[: data.draw(st.integers(0, len(encoded)))])
    records = []
    with suppress(ValueError):
        decode_records(records, encoded, 0, 0, has_own_times=True, from_offset=0, with_headers=True)
    assert all(part in encoded for record in records for part in record[2:4] if part)


def test_a_batch_that_fails_its_checksum_is_not_read():
    data = batch_of(numbered(1))
    result = fetch_result_of(data[:-2] + struct.pack("B", data[-2] ^ 1) + data[-1:])
    assert result.fetched == ([], 0, False) and "checksum" in result.damage.cause


def test_records_from_before_kafka_0_11_are_read():
    fetched = read_by_us(batch_of(numbered(2, timestamp=5), magic=1))
    assert fetched == ([Record(0, 5, b"0", b"value 0"), Record(1, 5, b"1", b"value 1")], 2, True)
