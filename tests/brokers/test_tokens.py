"""OAUTHBEARER: what a token provider may return, and an identity provider that is away."""

import time
from contextlib import closing, suppress

import pytest

from snowstream.brokers import BrokerSettings, connect
from snowstream.brokers.interface import BrokerError, Refused
from snowstream.brokers.kafka.security import Credentials
from tests.brokers import secured as providers
from tests.brokers.helpers import new_topic, numbered, read_all
from tests.brokers.secured import expired_token, failing_token, token
from tests.support.admin import wait_until
from tests.support.kafka import free_port, unique_name
from tests.support.proxy import Proxy

SECURITY = {
    "protocol": "SASL_PLAINTEXT",
    "mechanism": "OAUTHBEARER",
    "token_provider": "tests.brokers.secured:chosen_token",
}


@pytest.fixture
def provide(monkeypatch):
    """Sets what the token provider does from now on."""
    return lambda provider: monkeypatch.setattr(providers, "chosen_provider", provider)


@pytest.fixture
def settings(secured, client):
    servers = secured.kafka.address_of("OAUTH")
    return BrokerSettings(servers=servers, client=client, security=SECURITY, session_timeout=6)


def credentials():
    return Credentials(BrokerSettings(servers=f"127.0.0.1:{free_port()}", security=SECURITY))


@pytest.mark.parametrize("end", [900, 1_800_000_900.0, 1_800_000_900_000])
def test_a_lifetime_and_an_expiry_in_seconds_or_milliseconds_mean_the_same(
    provide, monkeypatch, end
):
    monkeypatch.setattr(time, "time", lambda: 1_800_000_000)
    provide(lambda: ("token", end))
    assert credentials().token().expires_at == 1_800_000_900


@pytest.mark.parametrize(
    ("answer", "error", "text"),
    [
        (("token", 1_500_000_000), BrokerError, "has expired"),
        (("token", float("nan")), Refused, "must return"),
        (("token", 60, ["logicalCluster"]), Refused, "must return"),
        (("token", 60, {"auth": "a"}), Refused, "extension 'auth'"),
        (("token", 60, {"logical_cluster": "a"}), Refused, "extension 'logical_cluster'"),
        (("token", 60, {"pool": "a\x01b=c"}), Refused, "extension 'pool'"),
    ],
)
def test_a_bad_answer_is_named(provide, answer, error, text):
    provide(lambda: answer)
    with pytest.raises(error, match=text):
        credentials()


def test_a_token_with_an_expiry_is_renewed(settings, provide):
    given = []

    def short_lived():
        given.append(time.time() + 2)
        return token()[0], given[-1] * 1000

    provide(short_lived)
    with closing(connect(settings)) as broker:
        [partition] = new_topic(broker)
        # confluent renews ahead of time. kafka-python asks anew for each connection.
        use = broker.end_offsets if settings.client == "confluent" else lambda _: broker.reader()
        count = len(given)
        wait_until(lambda: use([partition]) and len(given) > count)


def test_extensions_are_sent(settings, secured, provide):
    requests = []

    class Tap(Proxy):
        def _pass_request(self, link, request):
            requests.append(request)
            return super()._pass_request(link, request)

    provide(lambda: (*token(), {"logicalCluster": "lkc-1", "identityPoolId": "pool-2"}))
    with Tap(secured.kafka.port_of("OAUTH")) as tap:
        connect(settings.model_copy(update={"servers": tap.address})).close()
    [login, *_] = [request for request in requests if b"auth=Bearer" in request]
    assert {b"logicalCluster=lkc-1", b"identityPoolId=pool-2"} <= set(login.split(b"\x01"))


@pytest.mark.parametrize(
    ("client", "outage"),
    [("kafka-python", expired_token), ("confluent", expired_token), ("confluent", failing_token)],
)
def test_a_login_that_has_worked_is_tried_again(settings, provide, outage):
    provide(token)
    with closing(connect(settings)) as broker:
        [partition] = new_topic(broker)
        provide(outage)
        membership = broker.join(unique_name(), partition.topic)
        with pytest.raises(BrokerError):
            broker.writer(unique_name())
        assert not membership.assigned()
        provide(token)

        def write():
            with suppress(BrokerError):
                return broker.writer(unique_name())

        wait_until(write).commit({partition.topic: numbered(1)})
        assert len(read_all(broker, partition)) == 1
        assert wait_until(membership.assigned) == {0}
