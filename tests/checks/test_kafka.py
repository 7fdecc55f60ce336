"""Logins and ACLs on a secured Kafka, where an owner is running."""

from contextlib import closing

import pytest

from snowstream.brokers import BrokerSettings, connect
from snowstream.brokers.interface import Outgoing, Partition, Refused
from tests.brokers.secured import PASSWORD, secured_kafka
from tests.support.admin import wait_until
from tests.support.kafka import unique_name

GRANTS = {
    "read": ("TOPIC", "READ"),
    "configs": ("TOPIC", "DESCRIBE_CONFIGS"),
    "group": ("GROUP", "READ"),
    "transactions": ("TRANSACTIONAL_ID", "WRITE"),
    "describe": ("TOPIC", "DESCRIBE"),
}


@pytest.fixture(scope="module")
def secured(new_kafka, tmp_path_factory):
    with secured_kafka(new_kafka, tmp_path_factory.mktemp("secrets")) as secured:
        yield secured


@pytest.fixture(scope="module")
def root(secured):
    with closing(connect(BrokerSettings(servers=secured.kafka.servers))) as broker:
        yield broker


def login(secured, client, password=PASSWORD):
    return [
        f"broker.servers={secured.kafka.address_of('SASL_TLS')}",
        f"broker.client={client}",
        "broker.security={protocol: SASL_SSL, mechanism: SCRAM-SHA-512, username: limited}",
        f"broker.security.password={password}",
        f"broker.security.ca_file={secured.authority.cert_file}",
    ]


def pipeline_with(secured, root, grants):
    name = unique_name()
    secured.allow([(kind, name, operation) for kind, operation in map(GRANTS.get, grants)])
    root.create_topic(f"{name}-examples", 1)  # The ACLs came first, so they hold once it shows.
    root.send(f"{name}-examples", [Outgoing(None, b'{"label": "a", "text": "x"}')])
    return name


def test_an_owner_keeps_its_id_and_its_shard(site, secured, root, client):
    name = pipeline_with(secured, root, GRANTS)
    site.serve(f"name={name}", f"broker.servers={secured.kafka.servers}")
    journal = Partition(f"{name}-journal", 0)
    with closing(root.writer(f"{name}-0", name)) as writer:
        membership = root.join(f"{name}-main-owners", journal.topic)
        wait_until(membership.assigned)
        end = root.end_offsets([journal], committed=False)
        found = site.doctor(f"name={name}", *login(secured, client))
        assert root.end_offsets([journal], committed=False) == end
        assert membership.assigned() == {0}
        writer.commit({f"{name}-predictions": [Outgoing(None, b"{}")]})
        membership.leave()
    assert found["warnings"] == 0
    assert found["examples"]["labels"] == {"a": 1}
    assert found.texts("ok", "permissions")
    assert found.texts("ok", "model")
    assert "replication factor 1" in found.texts("note", "replication")[0]
    assert "cannot be checked without writing" in found.texts("note", "permissions")[0]


def test_a_wrong_password(site, secured, client):
    found = site.doctor(*login(secured, client, "not-the-password"), status=2)
    assert "The login failed" in found.only("problem")
    assert "not-the-password" not in str(found)


@pytest.mark.parametrize(
    ("missing", "said"),
    [
        ("read", "on the topic"),
        ("configs", "describe the settings"),
        ("group", "on the group"),
        ("transactions", "on the transactional id"),
    ],
)
def test_a_missing_acl(site, secured, root, client, missing, said):
    name = pipeline_with(secured, root, set(GRANTS) - {missing})
    problem = site.doctor(f"name={name}", *login(secured, client), status=2).only("problem")
    assert name in problem
    assert said in problem
    assert "No ACL" in problem


def test_an_input_topic_that_may_not_be_seen_is_not_called_missing(site, secured, root, client):
    name = pipeline_with(secured, root, GRANTS)
    settings = [f"name={name}", "topics.examples=orders", *login(secured, client)]
    assert "Cannot describe orders" in site.doctor(*settings, status=2).only("problem")


def test_more_copies_than_brokers_are_refused_by_the_setting(site, secured, client):
    settings = [f"broker.servers={secured.kafka.servers}", f"broker.client={client}"]
    with pytest.raises(Refused, match=r"topics\.replication"):
        site.serve(f"name={unique_name()}", "topics.replication=3", *settings)
