"""Config, topics, retention and the stored model."""

import sqlite3
from contextlib import closing

import pytest

from snowstream.brokers.interface import Partition
from tests.checks.site import EXAMPLES, LABELS, tickets

HOUR = 3_600_000


@pytest.fixture
def served(site):
    site.send(tickets(50))
    site.serve()
    return site


def contents(folder):
    with closing(sqlite3.connect(folder / "state/broker.db")) as database:
        rows = list(database.iterdump())
    return rows, {path: path.read_bytes() for path in folder.rglob("*.snapshot")}


def test_a_new_folder_is_sound_and_stays_empty(site):
    found = site.doctor()
    assert (found["ok"], found["problems"], found["warnings"]) == (True, 0, 0)
    assert [path.name for path in site.path.iterdir()] == ["config.yaml"]


def test_a_served_pipeline_is_sound_and_stays_as_it_was(served):
    before = contents(served.path)
    found = served.doctor()
    passed = {finding["check"] for finding in found["findings"] if finding["level"] == "ok"}
    assert passed == {"config", "broker", "topics", "model", "retention", "messages", "disk"}
    assert contents(served.path) == before


def test_a_wrong_config_is_a_finding(site):
    assert "Did you mean shards?" in site.doctor("shard=2", status=2).only("problem")


def test_a_missing_input_topic_is_named_and_not_created(site):
    assert "orders does not exist" in site.doctor("topics.examples=orders", status=2).only(
        "problem"
    )
    site.send(tickets(1))
    assert "orders does not exist" in site.doctor("topics.examples=orders", status=2).only(
        "problem"
    )
    assert set(site.broker.topics(["orders", EXAMPLES, "snowstream-journal"])) == {EXAMPLES}


def test_shards_that_do_not_fit(served):
    found = served.doctor("shards=2", status=2)
    assert "has 1 shard(s), but the config says 2" in found.only("problem")
    assert "shards get nothing" in found.only("warning")


@pytest.mark.parametrize(
    ("topic", "settings", "level", "said"),
    [
        (EXAMPLES, {"cleanup.policy": "compact"}, "warning", "is compacted"),
        (EXAMPLES, {"retention.bytes": "1000000"}, "warning", "1,000,000 bytes a partition"),
        (EXAMPLES, {"retention.ms": str(HOUR)}, "warning", "published only every 6h"),
        (EXAMPLES, {"retention.ms": str(48 * HOUR)}, "warning", "for 2d, but labels.wait is 7d"),
        (LABELS, {"retention.ms": str(48 * HOUR)}, "warning", "less than their examples"),
        ("snowstream-predictions", {"cleanup.policy": "compact"}, "warning", "with no key"),
        ("snowstream-journal", {"retention.ms": str(HOUR)}, "warning", "before the input"),
        ("snowstream-journal", {"cleanup.policy": "compact"}, "problem", "every entry is needed"),
        ("snowstream-models", {"max.message.bytes": "100000"}, "problem", "snapshot's chunks"),
    ],
)
def test_a_risky_topic_setting(served, topic, settings, level, said):
    served.admin.alter_topic(topic, settings)
    found = served.doctor(status=2 if level == "problem" else 0)
    assert any(topic in text and said in text for text in found.texts(level, "retention"))
    assert not found.texts("ok", "retention")


def test_settings_that_contradict_the_model(served):
    problem = served.doctor("network.max_labels=7", status=2).only("problem")
    assert "network.max_labels: 7 here, 1000 in the model" in problem
    assert "replay --into" in problem


def test_messages_are_read_under_the_stored_settings(site):
    site.send([{"team": "a", "text": "x"}])
    site.serve("input.label=team")
    assert site.doctor()["examples"]["labels"] == {"a": 1}


def test_a_model_that_does_not_exist(served):
    assert "has no model v2" in served.doctor("model=v2", status=2).only("problem")


def test_snapshots_of_another_pipeline(served):
    assert "`run` will refuse" in served.doctor("name=other", status=2).only("problem")


def test_a_damaged_snapshot(served):
    newest = max(served.path.rglob("*.snapshot"), key=lambda path: path.stat().st_mtime)
    newest.write_bytes(newest.read_bytes()[:-9])
    assert newest.name in served.doctor().only("warning")


def test_input_that_went_unread(served):
    served.send(tickets(20))
    served.admin.delete_records(Partition(EXAMPLES, 0), 60)
    problem = served.doctor(status=1).only("problem")
    assert "offsets 50 to 59" in problem
    assert "--accept-gap" in problem


def test_input_that_the_snapshot_needs_is_gone(served):
    served.send(tickets(20))
    served.serve("snapshots.path=elsewhere", "snapshots.publish_every=1d")
    for name in ("snowstream-control", "snowstream-models"):
        partition = Partition(name, 0)
        served.admin.delete_records(partition, served.broker.end_offsets([partition])[partition])
    served.admin.delete_records(Partition(EXAMPLES, 0), 60)
    assert "needs what is gone" in served.doctor(status=1).only("problem")
    assert "empty disk" in served.doctor("snapshots.path=elsewhere").only("warning")
