"""A bug in a client, or in its use, crashes with a scrubbed traceback. An outage is logged."""

import logging
import traceback

import pytest
from kafka.net.connection import KafkaConnection
from kafka.producer.sender import Sender

from snowstream.brokers import BrokerSettings
from snowstream.brokers.confluent.admin import ConfluentAdmin
from snowstream.brokers.confluent.consumer import ConfluentConsumer
from snowstream.brokers.confluent.member import ConfluentMember
from snowstream.brokers.confluent.producer import ConfluentProducer
from snowstream.brokers.interface import BrokerError
from snowstream.brokers.kafka.failures import ProgrammingError
from snowstream.brokers.kafka_python.admin import KafkaPythonAdmin
from snowstream.brokers.kafka_python.consumer import KafkaPythonConsumer
from snowstream.brokers.kafka_python.member import KafkaPythonMember
from snowstream.brokers.kafka_python.producer import KafkaPythonProducer
from snowstream.config.schema import LogSettings
from snowstream.monitoring.logs import configure_logs
from tests.brokers.helpers import new_topic, numbered, read_all
from tests.support.admin import wait_until
from tests.support.commands import Workspace
from tests.support.kafka import unique_name

SECRET = "hunter2\\secret"
SECRET_OPTION = {"kafka-python": "sasl_plain_password", "confluent": "sasl.password"}

CALLS = {
    "admin": ((KafkaPythonAdmin, ConfluentAdmin), "offsets", lambda b, p: b.end_offsets([p])),
    "reader": ((KafkaPythonConsumer, ConfluentConsumer), "fetch", read_all),
    "writer": (
        (KafkaPythonProducer, ConfluentProducer),
        "commit",
        lambda b, p: b.writer(unique_name()).commit({p.topic: numbered(1)}),
    ),
    "membership": (
        (KafkaPythonMember, ConfluentMember),
        "poll",
        lambda b, p: wait_until(b.join(unique_name(), p.topic).assigned),
    ),
}


@pytest.fixture
def broker_settings(faulty, client):
    options = {SECRET_OPTION[client]: SECRET}
    return BrokerSettings(servers=faulty.servers, client=client, options=options, session_timeout=6)


def raising(error):
    def faulty_function(*_, **__):
        raise error

    return faulty_function


@pytest.mark.parametrize("kind", [TypeError, AttributeError, KeyError, AssertionError, ValueError])
@pytest.mark.parametrize("part", CALLS)
def test_a_bug_is_raised_with_its_traceback_and_no_secret(broker, monkeypatch, part, kind):
    [partition] = new_topic(broker)
    broker.send(partition.topic, numbered(1))
    classes, method, call = CALLS[part]
    for adapter in classes:
        monkeypatch.setattr(adapter, method, raising(kind(SECRET, f"\0u\0{SECRET}".encode())))
    with pytest.raises(ProgrammingError) as raised:
        call(broker, partition)
    printed = "".join(traceback.format_exception(raised.value))
    assert "in faulty_function" in printed and f"{kind.__name__}: " in printed
    assert "hunter2" not in printed


@pytest.mark.parametrize("client", ["kafka-python"])
@pytest.mark.parametrize(
    ("where", "method"), [(Sender, "_send_producer_data"), (KafkaConnection, "_maybe_throttle")]
)
def test_a_bug_that_the_clients_own_thread_catches_is_raised(broker, monkeypatch, where, method):
    [partition] = new_topic(broker)
    writer = broker.writer(unique_name())
    writer.commit({partition.topic: numbered(1)})
    monkeypatch.setattr(where, method, raising(TypeError("on the I/O thread")))
    with pytest.raises(ProgrammingError, match="on the I/O thread"):
        writer.commit({partition.topic: numbered(1)})


@pytest.mark.parametrize("error", [ConnectionResetError(), TimeoutError(), RuntimeError("closed")])
def test_what_an_outage_raises_is_no_bug(broker, monkeypatch, error):
    [partition] = new_topic(broker)
    broker.send(partition.topic, numbered(1))
    for adapter in CALLS["reader"][0]:
        monkeypatch.setattr(adapter, "fetch", raising(error))
    with pytest.raises(BrokerError):
        read_all(broker, partition)


BUGGY = """
from snowstream.brokers.{package}.member import {member}
{member}.poll = lambda self: None + 1
"""


def test_a_bug_on_the_memberships_thread_ends_the_service(faulty, client, tmp_path, monkeypatch):
    member = {"kafka-python": "KafkaPythonMember", "confluent": "ConfluentMember"}[client]
    buggy = BUGGY.format(package=client.replace("-", "_"), member=member)
    (tmp_path / "sitecustomize.py").write_text(buggy)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=":")
    config = {"name": unique_name(), "broker": {"servers": faulty.servers, "client": client}}
    with Workspace(tmp_path, config) as workspace:
        replica = workspace.start()
        replica.communicate(timeout=60)
    assert replica.returncode == 1
    assert "sitecustomize.py" in replica.log and "TypeError: unsupported operand" in replica.log


@pytest.mark.parametrize("level", ["info", "debug"])
def test_a_failure_to_join_is_logged_and_debug_adds_the_clients_warnings(
    broker, faulty, client, level, own_logging, capsys
):
    [partition] = new_topic(broker)
    configure_logs(LogSettings(level=level))
    faulty.proxy.cut()
    memberships = [broker.join(unique_name(), partition.topic) for _ in range(2)]
    lines = []

    def has_warned():
        lines.extend(capsys.readouterr().err.splitlines())
        return any("Cannot join the group" in line for line in lines)

    wait_until(has_warned)
    faulty.proxy.restore()
    for membership in memberships:
        assert wait_until(membership.assigned) == {0}
    has_warned()
    assert sum("Cannot join the group" in line for line in lines) == 1
    assert any(f"DEBUG   {client}: " in line for line in lines) == (level == "debug")


@pytest.mark.parametrize("client", ["kafka-python"])
def test_a_clients_warning_shows_no_secret_and_no_record(broker, own_logging, capsys):
    configure_logs(LogSettings(level="debug"))
    logging.getLogger("kafka.protocol.parser").error("%s cannot decode %r", SECRET, b"a record")
    printed = capsys.readouterr().err
    assert "kafka-python: *** cannot decode '8 bytes'" in printed
    assert "hunter2" not in printed and "a record" not in printed


def test_a_call_whose_client_another_thread_has_closed_is_no_bug(broker, monkeypatch):
    def close_and_fail(*_, **__):
        broker.close()
        raise AttributeError("the client is gone")

    for adapter in CALLS["admin"][0]:
        monkeypatch.setattr(adapter, "describe", close_and_fail)
    with pytest.raises(BrokerError, match="closed"):
        broker.topics([unique_name()])
