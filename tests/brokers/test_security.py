"""Encryption and logins, with both clients."""

import json
import logging
import threading
import time
import traceback
from contextlib import closing
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from kafka.net.transport import KafkaSSLTransport

from snowstream.brokers import BrokerSettings, connect
from snowstream.brokers.interface import BrokerError, Refused
from tests.brokers.helpers import new_topic, numbered, read_all
from tests.brokers.secured import PASSWORD, token
from tests.support.admin import wait_until
from tests.support.certificates import Authority
from tests.support.kafka import unique_name

PROVIDERS = "tests.brokers.secured"
WRONG_PASSWORD = "incorrect-horse"


@pytest.fixture(scope="module")
def ways(secured):
    """For each way to connect, a listener and the security settings."""
    folder = secured.folder
    (password_file := folder / "password").write_text(f"{PASSWORD}\r\n")
    stranger = Authority(folder, "stranger")
    tls = {"protocol": "SSL", "ca_file": secured.authority.cert_file}
    mutual = tls | secured.authority.issue("root", key_password=PASSWORD)._asdict()
    sasl = tls | {"protocol": "SASL_SSL"}
    login = {"username": "root", "password_file": password_file}
    wrong_login = {"username": "root", "password": WRONG_PASSWORD}
    scram = {"mechanism": "SCRAM-SHA-512"}
    unencrypted = {"protocol": "SASL_PLAINTEXT"} | scram | login

    def oauth(provider):
        return sasl | {"mechanism": "OAUTHBEARER", "token_provider": f"{PROVIDERS}:{provider}"}

    return {
        "TLS": ("TLS", tls),
        "mutual TLS": ("MUTUAL", mutual | {"key_password_file": password_file}),
        "PLAIN": ("SASL_TLS", sasl | login | {"mechanism": "plain"}),
        "SCRAM-SHA-256": ("SASL_TLS", sasl | login | {"mechanism": "SCRAM-SHA-256"}),
        "SCRAM-SHA-512 without TLS": ("SASL", unencrypted),
        "OAUTHBEARER": ("SASL_TLS", oauth("token")),
        "wrong PLAIN password": ("SASL_TLS", sasl | wrong_login | {"mechanism": "PLAIN"}),
        "wrong SCRAM password": ("SASL_TLS", sasl | wrong_login | scram),
        "expired token": ("SASL_TLS", oauth("expired_token")),
        "token without lifetime": ("SASL_TLS", oauth("bare_token")),
        "missing provider": ("SASL_TLS", oauth("nothing")),
        "failing provider": ("SASL_TLS", oauth("failing_token")),
        "missing password file": ("SASL", unencrypted | {"password_file": folder / "none"}),
        "other authority": ("TLS", tls | {"ca_file": stranger.cert_file}),
        "system's authorities": ("TLS", {"protocol": "SSL"}),
        "no authority in the file": ("TLS", tls | {"ca_file": password_file}),
        "no client certificate": ("MUTUAL", tls),
        "stranger's certificate": ("MUTUAL", tls | stranger.issue("guest")._asdict()),
        "no password for the key": ("MUTUAL", mutual),
        "plain text to TLS": ("TLS", {}),
        "TLS to plain text": ("CLIENT", tls),
        "no login": ("SASL_TLS", tls),
        "needless login": ("CLIENT", unencrypted),
        "other mechanism": ("SASL", unencrypted | {"mechanism": "PLAIN"}),
    }


@pytest.fixture
def settings_for(secured, ways, client, caplog, capfd):
    """Afterwards, it checks that no secret was logged or printed."""
    caplog.set_level(logging.DEBUG)

    def make(way):
        listener, security = ways[way]
        servers = secured.kafka.address_of(listener)
        return BrokerSettings(servers=servers, client=client, security=security)

    yield make
    logged = [record.getMessage() for record in caplog.get_records("call")]
    assert_no_secret("".join([*logged, *capfd.readouterr()]))


def assert_no_secret(text):
    token_start = "eyJhbGci"
    assert not [secret for secret in (PASSWORD, WRONG_PASSWORD, token_start) if secret in text]


@pytest.mark.parametrize(
    "way",
    ["TLS", "mutual TLS", "PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512 without TLS", "OAUTHBEARER"],
)
def test_everything_works_over(settings_for, way):
    check_everything_works(settings_for(way))


def check_everything_works(settings):
    with closing(connect(settings)) as broker:
        [partition] = new_topic(broker)
        name = unique_name()
        membership = broker.join(f"{name}-owners", partition.topic)
        broker.send(partition.topic, numbered(1))
        broker.writer(name, name).commit({partition.topic: numbered(20_000)}, {partition: 1})
        assert len(read_all(broker, partition)) == 20_001
        assert wait_until(membership.assigned) == {0}


@pytest.mark.parametrize(
    ("way", "cause"),
    [
        ("wrong PLAIN password", "login failed"),
        ("wrong SCRAM password", "login failed"),
        ("expired token", "login failed"),
        ("token without lifetime", "must return a token and its lifetime"),
        ("missing provider", "token_provider"),
        ("missing password file", "password_file.*No such file"),
        ("other authority", "certificate .* is not trusted"),
        ("system's authorities", "certificate .* is not trusted"),
        ("no authority in the file", "ca_file.*PEM"),
        ("no client certificate", "wants a client certificate"),
        ("stranger's certificate", "wants a client certificate"),
        ("no password for the key", "key_password_file"),
        ("plain text to TLS", "uses TLS"),
        ("TLS to plain text", "does not use TLS"),
        ("no login", "wants a login by .*SCRAM-SHA-512.*SASL_SSL"),
        ("needless login", "takes no SASL login"),
        ("other mechanism", "mechanism to SCRAM-SHA-512"),
    ],
)
def test_the_cause_of_a_refusal_is_named(settings_for, way, cause):
    with pytest.raises(Refused, match=cause) as raised:
        connect(settings_for(way))
    assert_no_secret("".join(traceback.format_exception(raised.value)))


def test_a_refusal_that_is_read_together_with_the_hang_up_is_named(settings_for, monkeypatch):
    receive = KafkaSSLTransport._sock_recv

    def receive_late(transport):
        time.sleep(0.3)
        return receive(transport)

    monkeypatch.setattr(KafkaSSLTransport, "_sock_recv", receive_late)
    with pytest.raises(Refused, match="login failed"):
        connect(settings_for("wrong SCRAM password"))


def test_a_providers_own_error_is_not_quoted(settings_for):
    with pytest.raises(BrokerError, match="failing_token raised RuntimeError") as raised:
        connect(settings_for("failing provider"))
    assert_no_secret("".join(traceback.format_exception(raised.value)))


def test_a_certificate_for_another_host_is_refused(settings_for):
    settings = settings_for("TLS")
    by_name = settings.servers.replace("127.0.0.1", "localhost")
    with pytest.raises(Refused, match="mismatch"):
        connect(settings.model_copy(update={"servers": by_name}))


def test_a_login_can_be_given_in_the_options(secured, client):
    keys = {
        "kafka-python": "security_protocol sasl_mechanism sasl_plain_username sasl_plain_password",
        "confluent": "security.protocol sasl.mechanism sasl.username sasl.password",
    }[client].split()

    def log_in(password):
        options = dict(
            zip(keys, ["SASL_PLAINTEXT", "SCRAM-SHA-512", "root", password], strict=True)
        )
        servers = secured.kafka.address_of("SASL")
        connect(BrokerSettings(servers=servers, client=client, options=options)).close()

    log_in(PASSWORD)
    with pytest.raises(Refused, match="login failed") as raised:
        log_in(WRONG_PASSWORD)
    assert_no_secret(str(raised.value))


class TokenEndpoint(BaseHTTPRequestHandler):
    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps({"access_token": token()[0]}).encode())


def test_confluent_logs_in_by_oidc(secured):
    with HTTPServer(("127.0.0.1", 0), TokenEndpoint) as endpoint:
        threading.Thread(target=endpoint.serve_forever, daemon=True).start()
        settings = BrokerSettings(
            servers=secured.kafka.address_of("SASL_TLS"),
            client="confluent",
            security={"protocol": "SSL", "ca_file": secured.authority.cert_file},
            options={
                "security.protocol": "SASL_SSL",
                "sasl.mechanism": "OAUTHBEARER",
                "sasl.oauthbearer.method": "oidc",
                "sasl.oauthbearer.token.endpoint.url": f"http://127.0.0.1:{endpoint.server_port}",
                "sasl.oauthbearer.client.id": "snowstream",
                "sasl.oauthbearer.client.secret": PASSWORD,
            },
        )
        try:
            check_everything_works(settings)
        finally:
            endpoint.shutdown()
