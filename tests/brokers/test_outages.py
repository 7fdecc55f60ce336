"""Both Kafka clients while the broker is away, and when its replies are lost."""

import signal
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, suppress
from unittest.mock import Mock

import pytest
from confluent_kafka import KafkaError, KafkaException
from kafka.errors import IncompatibleBrokerVersion

from snowstream.brokers import BrokerSettings, connect
from snowstream.brokers.confluent.admin import ConfluentAdmin
from snowstream.brokers.interface import DEADLINE, BrokerError, Refused
from snowstream.brokers.kafka.background import in_background
from snowstream.brokers.kafka_python.admin import KafkaPythonAdmin
from tests.brokers.helpers import new_topic, numbered, read_all, read_to, values
from tests.conftest import KAFKA_CLIENTS
from tests.support.admin import wait_until
from tests.support.kafka import free_port, unique_name


@pytest.fixture
def broker_settings(faulty, client):
    return BrokerSettings(servers=faulty.servers, client=client, session_timeout=6)


def test_an_unreachable_broker_is_named_with_the_way_out(client):
    servers = f"127.0.0.1:{free_port()}"
    with pytest.raises(BrokerError, match=rf"Cannot reach Kafka at {servers}.*broker\.servers"):
        connect(BrokerSettings(servers=servers, client=client))


def test_one_dead_address_among_the_servers_does_no_harm(kafka_settings):
    servers = f"127.0.0.1:{free_port()},{kafka_settings.servers}"
    for _ in range(3):  # Clients try them in any order.
        with closing(connect(kafka_settings.model_copy(update={"servers": servers}))) as broker:
            assert broker.topics([unique_name()]) == {}


def test_frozen_addresses_among_the_servers_do_no_harm(kafka_settings):
    with ExitStack() as stack:
        frozen = [stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(3)]
        servers = [
            *(f"127.0.0.1:{each.getsockname()[1]}" for each in frozen),
            kafka_settings.servers,
        ]
        settings = kafka_settings.model_copy(update={"servers": ",".join(servers)})
        with closing(connect(settings)) as broker:
            [partition] = new_topic(broker)
            broker.writer(unique_name()).commit({partition.topic: numbered(1)})
            assert values(read_all(broker, partition)) == values(numbered(1))


def test_a_commit_outlasts_a_coordinator_that_is_away(broker, faulty, client):
    def commit_across_a_cut():
        [partition] = new_topic(broker)
        writer = broker.writer(name := unique_name(), name)
        writer.commit({partition.topic: numbered(1)}, {partition: 0})
        faulty.proxy.cut()
        time.sleep(0.3)  # So that the client knows before it sends.
        records = {partition.topic: numbered(1)}
        commit = in_background(lambda: writer.commit(records, {partition: 1}))
        time.sleep(0.3)
        faulty.proxy.restore()
        commit.result()
        assert len(read_all(broker, partition)) == 2

    # Now and then librdkafka does not resume in time. An owner then starts over, as this does.
    for _ in range(2 if client == "confluent" else 0):
        with suppress(BrokerError):
            return commit_across_a_cut()
    return commit_across_a_cut()


def test_an_unsupported_version_is_named(broker, broker_settings, monkeypatch):
    adapter, error = {
        "kafka-python": (KafkaPythonAdmin, IncompatibleBrokerVersion("DescribeConfigs")),
        "confluent": (ConfluentAdmin, KafkaException(KafkaError(KafkaError.UNSUPPORTED_VERSION))),
    }[broker_settings.client]
    monkeypatch.setattr(adapter, "settings_of", Mock(side_effect=error))
    with pytest.raises(Refused, match="does not support this request"):
        broker.policy("topic")


def test_a_commit_whose_reply_was_lost_holds_and_spends_the_writer(broker, faulty):
    [partition] = new_topic(broker)
    name = unique_name()
    for turn in range(2):  # A client may keep quiet about a failure that it has seen before.
        writer = broker.writer(name, name)
        writer.commit({partition.topic: numbered(1, start=2 * turn)}, {partition: 0})
        assert not writer.is_spent
        dropped = faulty.proxy.drop_end_txn_reply()
        writer.commit({partition.topic: numbered(1, start=2 * turn + 1)}, {partition: 1})
        assert dropped.is_set() and writer.is_spent
        writer.close()
    assert values(read_all(broker, partition)) == values(numbered(4))


def test_a_stray_commit_cannot_end_the_next_transaction(broker, faulty):
    [partition] = new_topic(broker)
    name = unique_name()
    writer = broker.writer(name)
    delivered = faulty.proxy.hold_end_txn()
    writer.commit({partition.topic: numbered(1)})
    assert writer.is_spent and not delivered.is_set()
    with pytest.raises(BrokerError):
        writer.commit({partition.topic: numbered(1, start=99)})
    large = [record._replace(value=bytes(400_000)) for record in numbered(3)]
    broker.writer(name).commit({partition.topic: large})
    assert delivered.is_set()
    # A marker among the three would show that the stray one had ended the transaction.
    offsets = [record.offset for record in read_all(broker, partition)]
    assert offsets[1:] == [offsets[1], offsets[1] + 1, offsets[1] + 2]


class Pipeline:
    """One of everything, at work."""

    def __init__(self, settings):
        self.broker = broker = connect(settings)
        [self.partition] = new_topic(broker)
        self.name = unique_name()
        self.writer = broker.writer(self.name, self.name)
        self.writer.commit({self.partition.topic: numbered(1)})
        self.reader = broker.reader()
        self.reader.seek({self.partition: 0})
        read_to(self.reader, self.partition, 2)
        self.membership = broker.join(f"{self.name}-owners", self.partition.topic)
        wait_until(self.membership.assigned)

    def calls(self):
        topic = self.partition.topic
        return [
            lambda: self.writer.commit({topic: numbered(1, start=1)}, {self.partition: 1}),
            lambda: self.broker.end_offsets([self.partition]),
            lambda: self.broker.writer(unique_name()),
            lambda: self.broker.send(topic, numbered(1, start=1)),
            lambda: read_to(self.reader, self.partition, 99),
        ]

    def check_that_it_works(self):
        def write():
            with suppress(BrokerError):
                self.broker.writer(self.name).commit({self.partition.topic: numbered(1, start=7)})
                return True

        def read():
            with suppress(BrokerError):
                return any(b"value 7" in values(f.records) for f in self.reader.poll(0.1).values())

        for condition in (write, read, self.membership.assigned):
            wait_until(condition)
        self.broker.close()


@pytest.mark.parametrize("outage", ["stalled link", "killed broker"])
def test_calls_fail_in_an_outage_and_work_after_it(faulty, outage):
    settings = [
        BrokerSettings(servers=faulty.servers, client=client, session_timeout=6)
        for client in KAFKA_CLIENTS
    ]
    pipelines = [Pipeline(one) for one in settings]
    begin, end = {
        "stalled link": (faulty.proxy.stall, faulty.proxy.restore),
        "killed broker": (faulty.kafka.kill, faulty.kafka.start),
    }[outage]
    begin()
    try:
        with ThreadPoolExecutor(max_workers=10) as pool:
            attempts = [pool.submit(call) for pipeline in pipelines for call in pipeline.calls()]
            errors = [attempt.exception(timeout=3 * DEADLINE) for attempt in attempts]
        assert all(type(error) is BrokerError for error in errors), errors
        assert all(faulty.servers in str(error) for error in errors), errors
        wait_until(lambda: not any(pipeline.membership.assigned() for pipeline in pipelines), 5)
    finally:
        end()
    for pipeline in pipelines:
        pipeline.check_that_it_works()


STUCK = """
import signal, sys
from snowstream.brokers import BrokerSettings
from tests.brokers.test_outages import Pipeline

pipeline = Pipeline(BrokerSettings.model_validate_json(sys.argv[1]))
signal.signal(signal.SIGTERM, signal.default_int_handler)
print("ready", flush=True)
input()
try:
    pipeline.calls()[0]()
except KeyboardInterrupt:
    print("gave up", flush=True)
if sys.argv[2] == "close":
    pipeline.broker.close()
"""


@pytest.mark.parametrize("ending", ["close", "just exit"])
def test_a_process_can_end_while_the_broker_hangs(broker_settings, faulty, ending, pytestconfig):
    command = [sys.executable, "-c", STUCK, broker_settings.model_dump_json(), ending]
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    with subprocess.Popen(command, cwd=pytestconfig.rootpath, text=True, **pipes) as process:
        try:
            assert process.stdout.readline() == "ready\n"
            faulty.proxy.stall()
            print(file=process.stdin, flush=True)
            time.sleep(0.3)
            process.send_signal(signal.SIGTERM)
            assert process.communicate(timeout=DEADLINE - 2) == ("gave up\n", "")
            assert process.returncode == 0
        finally:
            process.kill()
