"""Faults at which librdkafka crashes or answers wrongly, most from its own mock broker."""

import ctypes
import signal
import subprocess
import sys
import time
from contextlib import closing, suppress

import pytest
from confluent_kafka import KafkaError, Producer, cimpl
from confluent_kafka.admin import AdminClient

from snowstream.brokers import BrokerSettings, connect
from snowstream.brokers.interface import Fenced, OffsetGone, Outgoing, Partition, Refused
from snowstream.brokers.kafka import KafkaBroker
from snowstream.brokers.kafka.background import in_background, is_done_within
from snowstream.brokers.kafka.client import MAX_PRODUCER_BATCH_BYTES
from tests.brokers.helpers import new_topic, numbered, read_to, values
from tests.support.corruption import corrupt_batch

PRODUCE, LIST_OFFSETS, OFFSET_FETCH, FIND_COORDINATOR = 0, 2, 9, 10
NODE, NO_NODE, ABSENT_NODE = 1, -1, 7
PARTITION = Partition("topic", 0)


class MockKafka:
    """The Python package does not wrap these functions."""

    def __init__(self):
        self._library = library = ctypes.CDLL(cimpl.__file__)
        library.rd_kafka_new.restype = library.rd_kafka_mock_cluster_new.restype = ctypes.c_void_p
        library.rd_kafka_mock_cluster_bootstraps.restype = ctypes.c_char_p
        self._owner = ctypes.c_void_p(library.rd_kafka_new(0, None, None, ctypes.c_size_t(0)))
        self._cluster = ctypes.c_void_p(library.rd_kafka_mock_cluster_new(self._owner, 1))
        self.servers = self._call("cluster_bootstraps").decode()
        self._call("set_controller_id", NODE)
        self._call("topic_create", PARTITION.topic.encode(), 2, 1)

    def fail_next(self, request, code, after=0):
        arguments = NODE, request, ctypes.c_size_t(1), code, int(after * 1000)
        self._call("broker_push_request_error_rtts", *arguments)

    def set_leader(self, node):
        self._call("partition_set_leader", PARTITION.topic.encode(), PARTITION.number, node)

    def set_group_coordinator(self, group, node):
        self._call("coordinator_set", b"group", group.encode(), node)

    def set_delay(self, seconds):
        self._call("broker_set_rtt", NODE, int(seconds * 1000))

    def close(self):
        self._call("cluster_destroy")
        self._library.rd_kafka_destroy(self._owner)

    def _call(self, name, *arguments):
        return getattr(self._library, f"rd_kafka_mock_{name}")(self._cluster, *arguments)


@pytest.fixture
def mock():
    with closing(MockKafka()) as mock:
        yield mock


@pytest.fixture
def broker(mock):
    with closing(connect(BrokerSettings(servers=mock.servers, client="confluent"))) as broker:
        yield broker


@pytest.fixture
def lookups(monkeypatch):
    """The starts and ends of calls of `list_offsets`, which are drawn out."""
    steps, list_offsets = [], AdminClient.list_offsets

    def slowly(*arguments, **options):
        steps.append("start")
        time.sleep(0.1)
        steps.append("end")
        return list_offsets(*arguments, **options)

    monkeypatch.setattr(AdminClient, "list_offsets", slowly)
    return steps


def test_a_fenced_producer_ends_with_no_record_in_flight(broker, mock, monkeypatch):
    reports = []

    def reporting(config):
        report = config["on_delivery"]
        return Producer(config | {"on_delivery": lambda *news: reports.append(report(*news))})

    monkeypatch.setattr("snowstream.brokers.confluent.producer.Producer", reporting)
    monkeypatch.setattr(
        KafkaBroker, "_max_batch_bytes", lambda *_: MAX_PRODUCER_BATCH_BYTES
    )  # No settings.
    writer = broker.writer("id")
    mock.fail_next(PRODUCE, KafkaError.INVALID_PRODUCER_EPOCH, after=0.05)
    mock.fail_next(PRODUCE, KafkaError.INVALID_PRODUCER_EPOCH, after=5)
    with pytest.raises(Fenced):
        writer.commit({PARTITION.topic: [Outgoing(b"", b"", partition=n) for n in range(2)]})
    writer.release().result()
    assert len(reports) == 2


def test_offsets_are_not_asked_for_without_a_leader(broker, mock, lookups):
    mock.set_leader(NO_NODE)
    ends = in_background(lambda: broker.end_offsets([PARTITION]))
    assert not is_done_within(ends, 0.2) and not lookups
    mock.set_leader(NODE)
    assert ends.result() == {PARTITION: 0}


def test_no_metadata_is_asked_for_during_a_call_for_offsets(broker, lookups):
    ends = in_background(lambda: broker.end_offsets([PARTITION]))
    while not (lookups or is_done_within(ends, 0.005)):
        pass
    broker.topics([PARTITION.topic])
    assert lookups == ["start", "end"]
    assert ends.result() == {PARTITION: 0}


def test_a_link_that_breaks_under_a_question_for_offsets_gives_no_false_answer(broker, mock):
    mock.fail_next(LIST_OFFSETS, KafkaError._TRANSPORT)
    assert broker.end_offsets([PARTITION]) == {PARTITION: 0}


def test_a_groups_offsets_outlast_a_move_of_its_coordinator(broker, mock):
    mock.fail_next(OFFSET_FETCH, KafkaError.NOT_COORDINATOR)
    assert broker.group_offsets("group", [PARTITION]) == {}


def test_a_groups_offsets_come_from_a_slow_broker(broker, mock):
    mock.set_delay(0.06)
    assert broker.group_offsets("group", [PARTITION]) == {}


def test_offsets_are_stored_although_the_groups_coordinator_comes_late(broker, mock, monkeypatch):
    monkeypatch.setattr(KafkaBroker, "_max_batch_bytes", lambda *_: MAX_PRODUCER_BATCH_BYTES)
    mock.set_group_coordinator("group", ABSENT_NODE)
    opening = in_background(lambda: broker.writer("id", "group"))
    assert not is_done_within(opening, 0.5)
    mock.set_group_coordinator("group", NODE)
    opening.result().commit({PARTITION.topic: [Outgoing(b"", b"", partition=0)]}, {PARTITION: 1})
    assert broker.end_offsets([PARTITION], committed=False)[PARTITION] > 0


def test_a_forbidden_group_is_refused(broker, mock):
    for _ in range(100):
        mock.fail_next(FIND_COORDINATOR, KafkaError.GROUP_AUTHORIZATION_FAILED)
    with pytest.raises(Refused):
        broker.group_offsets("group", [PARTITION])


def test_an_offset_out_of_range_is_not_blamed_on_the_next_seek(broker, mock):
    producer = Producer({"bootstrap.servers": mock.servers})
    producer.produce(PARTITION.topic, b"first", partition=PARTITION.number)
    producer.flush()
    reader = broker.reader()
    reader.seek({PARTITION: 0})
    read_to(reader, PARTITION, 1)
    reader.seek({PARTITION: 1000})
    with suppress(OffsetGone):
        reader.poll(0)
    time.sleep(0.7)  # The broker's refusal comes while nobody polls.
    reader.seek({PARTITION: 0})
    assert values(read_to(reader, PARTITION, 1)) == [b"first"]


PLAIN_CONSUMER = """
import resource, sys
from confluent_kafka import Consumer, TopicPartition

resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
consumer = Consumer({"bootstrap.servers": sys.argv[1], "group.id": "none", "check.crcs": True})
consumer.assign([TopicPartition(sys.argv[2], 0, 0)])
assert consumer.poll(30).error()
"""


def test_the_client_itself_can_abort_at_a_bad_checksum(faulty):
    """It parses on from a wrong place, and there is no cure. When this fails, mend the docs."""

    def status_with(record_count):
        [partition] = new_topic(sender)
        sender.send(partition.topic, numbered(record_count))
        corrupt_batch(faulty.kafka, partition, 0)
        command = [sys.executable, "-c", PLAIN_CONSUMER, faulty.servers, partition.topic]
        return subprocess.run(command, capture_output=True).returncode

    with closing(connect(BrokerSettings(servers=faulty.servers))) as sender:
        assert -signal.SIGABRT in map(status_with, range(2, 12))
