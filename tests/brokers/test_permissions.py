"""The ACLs that docs/brokers.md lists are enough, and each of them is needed."""

import json
import re
from contextlib import closing
from pathlib import Path

import pytest

from snowstream.brokers import BrokerSettings, connect
from snowstream.brokers.interface import Partition, Refused
from tests.brokers.helpers import numbered, read_all
from tests.brokers.secured import PASSWORD
from tests.support.admin import wait_until
from tests.support.commands import Workspace
from tests.support.kafka import unique_name

PAGE = Path(__file__).parents[2] / "docs" / "brokers.md"
ROW = re.compile(r"^\| (Topic|Group|TransactionalId) \| (.+?) \| (.+?) \|", re.MULTILINE)


def constant(word):
    return re.sub(r"(?<=.)(?=[A-Z])", "_", word).upper()


DOCUMENTED = [
    (constant(kind), "own" if "<name>" in resource else "input", constant(operation))
    for kind, resource, operations in ROW.findall(PAGE.read_text())
    for operation in operations.split(", ")
]


def prepare(secured, client, grants):
    """Settings for a user with these grants, and the names of a pipeline and of its input."""
    names = {"own": unique_name("pipeline"), "input": unique_name("input")}
    secured.allow([(kind, names[whose], operation) for kind, whose, operation in grants])
    # The broker applies changes in order, so the ACLs hold once this topic shows.
    with closing(connect(BrokerSettings(servers=secured.kafka.servers))) as root:
        root.create_topic(names["input"], 1)
        root.send(names["input"], numbered(1))
    login = {"mechanism": "SCRAM-SHA-512", "username": "limited", "password": PASSWORD}
    settings = BrokerSettings(
        servers=secured.kafka.address_of("SASL"),
        client=client,
        security={"protocol": "SASL_PLAINTEXT", **login},
    )
    return settings, names["own"], Partition(names["input"], 0)


def act_as_a_pipeline(settings, name, source):
    journal = Partition(f"{name}-journal", 0)
    with closing(connect(settings)) as broker:
        broker.create_topic(journal.topic, 1, {"retention.ms": "-1"})
        assert broker.policy(journal.topic).retention_ms is None
        assert not broker.policy(source.topic).compacted
        assert len(read_all(broker, source)) == 1
        writer = broker.writer(f"{name}-0", name)
        writer.commit({journal.topic: numbered(1)}, {source: 1})
        broker.send(journal.topic, numbered(1))
        assert len(read_all(broker, journal)) == 2
        assert wait_until(broker.join(f"{name}-main-owners", journal.topic).assigned) == {0}
        assert wait_until(lambda: broker.group_offsets(name, [source])) == {source: 1}


def test_the_documented_acls_are_enough(secured, client, tmp_path):
    """For every command that uses the broker, over TLS and SCRAM, with no secret in any output."""
    settings, name, source = prepare(secured, client, DOCUMENTED)
    act_as_a_pipeline(settings, f"{name}-bare", source)
    login = {"protocol": "SASL_SSL", "mechanism": "SCRAM-SHA-512", "username": "limited"}
    security = login | {"ca_file": str(secured.authority.cert_file)}
    broker = {"servers": secured.kafka.address_of("SASL_TLS"), "client": client}
    topics = {"examples": [f"{name}-examples", source.topic]}
    config = {"name": name, "broker": broker | {"security": security}, "topics": topics}
    workspace = Workspace(
        tmp_path, config | {"metrics": {"port": None}, "logs": {"level": "debug"}}
    )
    steps = ["send -", "run --until-idle", "replay --into v2", "promote v2"]
    steps += ["run --until-idle --set model=v2", "delete main", "status", "tail --until-idle"]
    for step in steps:
        password = {"SNOWSTREAM_BROKER__SECURITY__PASSWORD": PASSWORD}
        done = workspace.run(*step.split(), stdin='{"id": "only", "a": 1}', env=password)
        assert PASSWORD not in done.stdout + done.stderr
        assert "Cannot" not in done.stderr
    assert json.loads(done.stdout)["id"] == "only"


@pytest.mark.parametrize("missing", DOCUMENTED, ids="-".join)
def test_a_missing_acl_is_named(secured, client, missing):
    kind, whose, _ = missing
    granted = [grant for grant in DOCUMENTED if grant != missing]
    settings, name, source = prepare(secured, client, granted)
    resource = name if whose == "own" else source.topic
    with pytest.raises(Refused, match=f"{resource}.*No ACL .* {kind.lower().replace('_', ' ')}"):
        act_as_a_pipeline(settings, name, source)


@pytest.mark.parametrize("kind", ["GROUP", "TOPIC"])
def test_a_membership_tells_of_a_missing_acl(secured, client, kind):
    grants = [("GROUP", "own", "READ"), ("TOPIC", "input", "READ")]
    settings, name, source = prepare(secured, client, [g for g in grants if g[0] != kind])
    with closing(connect(settings)) as broker:
        membership = broker.join(name, source.topic)
        with pytest.raises(Refused, match=f"No ACL .* {kind.lower()}"):
            wait_until(membership.assigned)


def test_a_reader_tells_of_a_topic_that_it_may_not_see(secured, client):
    settings, _, source = prepare(secured, client, [("GROUP", "own", "READ")])
    with closing(connect(settings)) as broker:
        reader = broker.reader()
        reader.seek({source: 0})
        with pytest.raises(Refused, match=f"{source.topic}.*No ACL"):
            wait_until(lambda: reader.poll(0.1))


def test_sending_needs_only_the_right_to_write(secured, client):
    settings, _, source = prepare(secured, client, [("TOPIC", "input", "WRITE")])
    with closing(connect(settings)) as broker:
        broker.send(source.topic, numbered(1))
        assert broker.end_offsets([source]) == {source: 2}
