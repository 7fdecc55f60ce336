"""What a pipeline's name stands for: its topics and its journal, through operators' mistakes."""

import json

import pytest

from snowstream.brokers.interface import BrokerError, Outgoing
from snowstream.errors import SnowstreamError, UsageError
from snowstream.journal import identity
from snowstream.journal.entry import NO_TOPIC_ID
from snowstream.journal.pipeline import Pipeline
from snowstream.operations.new_journal import begin_new_journal
from tests.service.rig import START, digest_of_training, record_of, tickets, without_label
from tests.support.commands import Workspace

TICKETS = tickets(60)


def answered_ids(rig):
    return sorted(prediction["id"] for prediction in rig.predictions())


def ids_of(messages):
    return sorted(message["id"] for message in messages)


def forget_notice(rig):
    """As with a pipeline that an earlier release began."""
    keys = {each.key for each in rig.records(rig.names.control) if b"pipeline/" in each.key}
    rig.broker.send(rig.names.control, [Outgoing(key, None, partition=0) for key in keys])


@pytest.fixture
def orders(rig):
    for topic in ("orders", "returns", "both", "verdicts", "appeals"):
        rig.broker.create_topic(topic, 1)
    rig.configure(topics={"examples": ["orders", "both"], "labels": ["verdicts"]})
    rig.send(TICKETS[:20])
    rig.send([{"id": "x", "label": "billing"}], "verdicts")
    rig.serve()
    return rig


@pytest.mark.parametrize(
    "topics",
    [
        {"examples": ["returns"]},
        {"examples": ["returns", "both"]},
        {"labels": ["appeals"]},
        {"predictions": "elsewhere"},
    ],
)
def test_a_second_pipeline_of_one_name_is_refused_and_changes_nothing(orders, topics):
    with pytest.raises(UsageError, match=r"is taken .* reads orders, both.*another `name`"):
        orders.serve(disk="other", topics=topics)
    assert not orders.broker.topics(["elsewhere"])
    assert orders.serve()["examples"] == 20


def test_another_pipelines_config_finds_no_models_to_promote_or_delete(orders):
    with pytest.raises(UsageError, match="is taken"):
        Pipeline.find(orders.config(topics={"examples": ["returns"]}), orders.broker)


def test_with_no_notice_the_journal_tells_the_topics(orders):
    forget_notice(orders)
    with pytest.raises(UsageError, match="is taken"):
        orders.serve(disk="other", topics={"examples": ["returns"]})


def test_a_topic_can_be_added_and_then_the_old_ones_dropped(orders, caplog):
    orders.send(TICKETS[20:], "returns")
    assert orders.serve(topics={"examples": ["orders", "both", "returns"]})["examples"] == 60
    assert orders.serve(topics={"examples": ["returns"]})["examples"] == 60
    assert "does not read both, orders" in caplog.text


def test_a_labels_topic_that_was_never_used_can_be_replaced(rig):
    rig.serve()
    rig.broker.create_topic("verdicts", 1)
    assert rig.serve(topics={"labels": ["verdicts"]})["role"] == "serving"


def test_of_two_that_take_a_name_at_once_the_first_keeps_it(rig, monkeypatch):
    rig.broker.create_topic("returns", 1)
    record = identity.Ledger.record

    def record_second(ledger, ours):
        monkeypatch.undo()
        rig.pipeline()
        record(ledger, ours)

    monkeypatch.setattr(identity.Ledger, "record", record_second)
    with pytest.raises(UsageError, match="is taken"):
        rig.pipeline(topics={"examples": ["returns"]})
    assert rig.serve()["role"] == "serving"


def test_a_deleted_journal_is_refused_and_a_new_one_doubles_and_loses_nothing(any_rig, admin):
    rig, late = any_rig, TICKETS[30]
    rig.send([*TICKETS[:30], without_label(late)])
    rig.serve()
    admin.delete_topic(rig.names.journal)
    meanwhile = [{"id": late["id"], "label": late["label"]}, *TICKETS[31:]]
    rig.broker.send(rig.examples.topic, list(map(record_of, meanwhile)))
    with pytest.raises(UsageError, match="--new-journal --into NEW"):
        rig.serve(disk="empty")
    begin_new_journal(rig.config(), rig.broker, "new", None)
    rig.replay("new", source=rig.folder / "disk/main")
    assert rig.serve(disk="empty", model="new")["learned"] == len(TICKETS)
    assert answered_ids(rig) == ids_of(TICKETS)
    with pytest.raises(UsageError, match="has no model main"):
        rig.serve(disk="empty")


def test_shards_go_on_sharing_under_a_new_journal(rig, embedded_admin):
    rig.configure(shards=2)
    records = [record_of(each, partition=n % 2) for n, each in enumerate(TICKETS)]
    rig.send(records[:30])
    rig.serve()
    embedded_admin.delete_topic(rig.names.journal)
    rig.broker.send(rig.examples.topic, records[30:])
    begin_new_journal(rig.config(), rig.broker, "new", None)
    rig.replay("new", source=rig.folder / "disk/main")
    rig.serve(disk="empty", model="new")
    assert answered_ids(rig) == ids_of(TICKETS)
    rig.settle(service := rig.start(disk="empty", model="new"))
    assert [model.fold.core.learned for model in service.models] == [len(TICKETS)] * 2


@pytest.mark.parametrize("is_made_again", [False, True])
@pytest.mark.parametrize("also_gone", [None, "notice", "control", "predictions"])
def test_a_lost_journal_is_noticed_by_what_is_left(rig, embedded_admin, is_made_again, also_gone):
    rig.send(TICKETS)
    rig.serve()
    if also_gone == "notice":
        forget_notice(rig)
    elif also_gone:
        embedded_admin.delete_topic(getattr(rig.names, also_gone))
    embedded_admin.delete_topic(rig.names.journal)
    if is_made_again:
        rig.broker.create_topic(rig.names.journal, 1)
    with pytest.raises(UsageError, match="--new-journal"):
        rig.serve(disk="empty")


def test_a_running_replica_stops_when_its_journal_goes(rig, embedded_admin):
    service = rig.start()
    rig.settle(service)
    embedded_admin.delete_topic(rig.names.journal)
    rig.clock.skipped += 1
    with pytest.raises(SnowstreamError, match="Making it again does not help") as raised:
        service.turn(0)
    assert not isinstance(raised.value, BrokerError)


def test_a_pipeline_whose_own_topics_were_all_deleted_starts_afresh(rig, embedded_admin):
    rig.send(TICKETS)
    rig.serve()
    for topic in set(rig.names.all) - set(rig.names.inputs):
        embedded_admin.delete_topic(topic)
    assert rig.serve(disk="empty")["examples"] == len(TICKETS)


def test_without_the_groups_offsets_a_new_journal_needs_a_time(rig, embedded_admin, monkeypatch):
    rig.send(TICKETS[:30], at=START)
    rig.serve()
    rig.send(TICKETS[30:], at=START + 1000)
    embedded_admin.delete_topic(rig.names.journal)
    with monkeypatch.context() as expired:
        expired.setattr(type(rig.broker), "group_offsets", lambda *_: {})
        with pytest.raises(UsageError, match="Add --since"):
            begin_new_journal(rig.config(), rig.broker, "new", None)
        with pytest.raises(UsageError, match="--new-journal"):
            rig.serve(disk="empty")
        begin_new_journal(rig.config(), rig.broker, "new", START + 500)
    rig.replay("new", since=START + 500, source=rig.folder / "disk/main")
    assert rig.serve(model="new")["digest"] == digest_of_training(TICKETS)
    assert answered_ids(rig) == ids_of(TICKETS)


@pytest.mark.slow
def test_the_commands_in_the_refusals_work(rig, embedded_admin):
    rig.configure(snapshots={"path": rig.folder / "disk"})
    rig.send(TICKETS[:30])
    rig.serve()
    rig.configure(topics={"predictions": "moved"})
    config = json.loads(rig.config().model_dump_json(exclude_unset=True))
    with Workspace(rig.folder, config | {"metrics": {"port": None}}) as workspace:
        assert "is taken" in workspace.run("doctor", status=2).stdout
        workspace.run("run", "--until-idle", "--accept-topics")
        rig.send(TICKETS[30:])
        embedded_admin.delete_topic(rig.names.journal)
        workspace.run("replay", "--new-journal", "--into", "new", "--from", "disk/main")
    assert rig.serve(model="new")["digest"] == digest_of_training(TICKETS)
    assert answered_ids(rig) == ids_of(TICKETS[30:])


@pytest.mark.parametrize("has_notice", [True, False])
def test_a_pipeline_goes_on_when_its_broker_gains_topic_ids(rig, embedded_admin, has_notice):
    topics = type(rig.broker).topics

    def without_ids(broker, names):
        return {name: x._replace(id=NO_TOPIC_ID) for name, x in topics(broker, names).items()}

    with pytest.MonkeyPatch.context() as old_broker:
        old_broker.setattr(type(rig.broker), "topics", without_ids)
        rig.send(TICKETS[:20])
        service = rig.start()
        rig.settle(service)
    rig.broker.send(rig.examples.topic, list(map(record_of, TICKETS[20:40])))
    assert rig.settle(service)["examples"] == 40
    rig.stop(service, publish=False)
    if not has_notice:
        forget_notice(rig)
    rig.send(TICKETS[40:])
    digests = {rig.serve()["digest"], rig.serve(disk="empty")["digest"], rig.replay("v2")["digest"]}
    assert digests == {digest_of_training(TICKETS)}
    assert Pipeline.find(rig.config(), rig.broker).id == NO_TOPIC_ID
    embedded_admin.delete_topic(rig.examples.topic)
    with pytest.raises(SnowstreamError, match="deleted and made again"):
        rig.serve()
