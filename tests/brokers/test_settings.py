"""The broker's settings and options."""

import sys

import pytest
from pydantic import ValidationError

from snowstream.brokers import BrokerSettings, connect
from snowstream.brokers.interface import Refused
from snowstream.errors import UsageError
from tests.support.kafka import free_port

SECRET = "hunter2-hunter2"
LOGIN = {"protocol": "SASL_SSL", "mechanism": "PLAIN", "username": "me"}


@pytest.mark.parametrize("typed", ["a:1,[::1]:2", " a:1 , [::1]:2 ", ["a:1", "[::1]:2"]])
def test_servers_may_be_text_or_a_list(typed):
    assert BrokerSettings(servers=typed).servers == "a:1,[::1]:2"


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"servers": "localhost"}, "host:port"),
        ({"servers": f"kafka://me:{SECRET}@host:9092"}, "host:port"),
        ({"servers": "host:70000"}, "host:port"),
        ({"servers": "host:9092", "session_timeout": "5s"}, "6s or more"),
        ({"security": {"password": SECRET}}, "needs protocol SASL"),
        ({"security": {"ca_file": "ca.pem"}}, "needs protocol SSL"),
        ({"security": {"protocol": "ssl", "cert_file": "me.pem"}}, "both cert_file and key_file"),
        ({"security": {"protocol": "SASL_SSL"}}, "needs a mechanism"),
        ({"security": LOGIN}, "either password_file or password"),
        ({"security": LOGIN | {"password": SECRET, "password_file": "f"}}, "either password_file"),
        ({"security": {"protocol": "SASL_SSL", "mechanism": "OAUTHBEARER"}}, "token_provider"),
        ({"options": {"key": [SECRET]}}, "options.key"),
    ],
)
def test_what_cannot_work_is_refused(settings, cause):
    with pytest.raises(ValidationError, match=cause) as raised:
        BrokerSettings(**settings)
    assert SECRET not in str(raised.value)


def test_secrets_are_not_shown():
    settings = BrokerSettings(security=LOGIN | {"password": SECRET}, options={"key": SECRET})
    assert SECRET not in f"{settings} {settings!r} {settings.model_dump()}"
    assert SECRET not in settings.model_dump_json()


@pytest.mark.parametrize(
    ("client", "key", "cause"),
    [
        ("kafka-python", "isolation_level", "guarantees rest"),
        ("kafka-python", "acks", "guarantees rest"),
        ("kafka-python", "compression.type", "Did you mean compression_type"),
        ("kafka-python", "client_dns_lookup", "refuses its settings.*client_dns_lookup must be"),
        ("confluent", "isolation.level", "guarantees rest"),
        ("confluent", "topic.request.required.acks", "guarantees rest"),
        ("confluent", "compression_type", 'confluent refuses its settings.*"compression_type"'),
        ("confluent", "compression.codec", "confluent refuses its settings.*compression.codec"),
    ],
)
def test_an_option_is_refused_without_showing_its_value(kafka, client, key, cause):
    with pytest.raises(Refused, match=cause) as raised:
        connect(BrokerSettings(servers=kafka.servers, client=client, options={key: SECRET}))
    assert SECRET not in str(raised.value)


def test_the_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "confluent_kafka", None)
    with pytest.raises(UsageError, match=r"Install snowstream again as '\.\[confluent\]'"):
        connect(BrokerSettings(servers=f"127.0.0.1:{free_port()}", client="confluent"))
