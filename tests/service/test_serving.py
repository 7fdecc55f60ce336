import json
from contextlib import closing
from unittest.mock import ANY

import msgpack
import pytest

from snowstream.brokers.interface import BrokerError, Outgoing, Partition
from snowstream.errors import SnowstreamError, UsageError
from snowstream.journal.entry import Entry
from snowstream.journal.follower import Diverged
from snowstream.model.model import Model
from snowstream.operations import models as operations
from snowstream.service import owner
from tests.service.rig import START, digest_of_training, record_of, tickets

TICKETS = tickets(300)


def test_each_example_gets_one_prediction_under_its_key_and_in_its_encoding(any_rig):
    rig, sent = any_rig, [TICKETS[n] | {"label": label} for n, label in enumerate("xyz")]
    rig.send([*sent[:2], Outgoing(b"key", msgpack.packb(sent[2]))])
    assert rig.serve()["digest"] == digest_of_training(sent)
    as_json, _, as_msgpack = rig.records(rig.names.predictions)
    assert (as_json.key, json.loads(as_json.value)["prediction"]) == (b"t-0", None)
    assert as_msgpack.key == b"key"
    assert msgpack.unpackb(as_msgpack.value) == {
        "id": "t-2",
        "prediction": (best := msgpack.unpackb(as_msgpack.value)["top"][0]["label"]),
        "confidence": ANY,
        "top": [{"label": label, "confidence": ANY} for label in sorted("xy", reverse=best == "y")],
        "actual": "z",
        "model": "main",
        "model_step": 2,
        "source": f"{rig.examples}/2",
    }
    assert rig.broker.group_offsets(rig.config().name, [rig.examples]) == {rig.examples: 3}


def test_a_backlog_gets_batches_that_grow_and_a_lone_message_one_of_its_own(rig, monkeypatch):
    monkeypatch.setattr(owner, "MIN_BATCH_LIMIT", 10)
    monkeypatch.setattr(owner, "TARGET_BATCH_SECONDS", 60)
    rig.send(TICKETS[:-1])
    rig.settle(service := rig.start())
    rig.send(TICKETS[-1:])
    assert service.turn(0)
    sizes = [entry.records for entry in rig.entries()]
    assert list(filter(None, sizes)) == [10, len(TICKETS) - 11, 1]


@pytest.mark.parametrize("has_held", [False, True])
def test_a_commit_that_fails_beside_the_next_batch_loses_and_doubles_nothing(
    any_rig, monkeypatch, has_held
):
    monkeypatch.setattr(owner, "MIN_BATCH_LIMIT", 40)
    monkeypatch.setattr(owner, "TARGET_BATCH_SECONDS", 0)
    monkeypatch.setattr(owner, "OVERLAP_SECONDS", 60)
    meanwhile, calls = type(any_rig.broker).meanwhile, []

    def fail_the_third(broker, commit):
        def fail():
            if has_held:
                commit()
            raise BrokerError("The link is cut.")

        calls.append(commit)
        return meanwhile(broker, fail if len(calls) == 3 else commit)

    monkeypatch.setattr(type(any_rig.broker), "meanwhile", fail_the_third)
    any_rig.send(TICKETS)
    assert any_rig.serve()["digest"] == digest_of_training(TICKETS)
    assert [each["id"] for each in any_rig.predictions()] == [each["id"] for each in TICKETS]
    assert len(calls) > 3


def test_bad_messages_are_rejected_with_their_reason_and_change_nothing(any_rig):
    rig, huge = any_rig, b'{"text": "' + b"x" * 1_040_000
    bad = [b'{"cut', b"", b"42", b"\xff\xfe", b"\0\0\0\0\1{}", b'{"label": []}', b"[" * 9999, huge]
    rig.send([TICKETS[0], *(Outgoing(b"key", value) for value in bad), TICKETS[1]])
    result = rig.serve()
    assert (result["rejected"], result["digest"]) == (len(bad), digest_of_training(TICKETS[:2]))
    rejects = rig.records(rig.names.rejects)
    assert [record.value for record in rejects[:-1]] == bad[:-1]
    assert huge.startswith(rejects[-1].value) and len(rejects[-1].value) > 900_000
    headers = rig.rejects()
    assert [each["source"].decode() for each in headers] == [
        f"{rig.examples}/{offset}" for offset in range(1, len(bad) + 1)
    ]
    assert b"Schema Registry" in headers[4]["reason"]


def test_several_topics_and_partitions_are_merged_by_time(any_rig):
    rig, name = any_rig, any_rig.config().name
    topics = [f"{name}-a", f"{name}-b"]
    for topic in topics:
        rig.broker.create_topic(topic, 3)
    rig.configure(topics={"examples": topics})
    for parity, topic in enumerate(topics):
        dated = [record_of(ticket, START + index) for index, ticket in enumerate(TICKETS)]
        rig.send(dated[parity::2], topic)
    assert rig.serve()["digest"] == digest_of_training(TICKETS)


def test_added_partitions_are_read_from_their_start(any_rig, admin):
    rig = any_rig
    rig.configure(start="latest")
    rig.send(TICKETS[:5])
    service = rig.start()
    assert rig.settle(service)["examples"] == 0
    admin.add_partitions(rig.examples.topic, 2)
    rig.send([record_of(ticket, partition=1) for ticket in TICKETS[5:9]])
    assert rig.settle(service)["examples"] == 4


def test_a_topic_taken_out_and_put_back_is_not_read_twice(rig):
    both = [rig.examples.topic, "other"]
    rig.broker.create_topic("other", 1)
    rig.send(TICKETS[:5], "other")
    rig.serve(topics={"examples": both})
    rig.serve()
    assert rig.serve(topics={"examples": both})["examples"] == 5


def test_each_shard_answers_its_partitions_and_learns_every_label(any_rig):
    rig = any_rig
    rig.configure(shards=2, topics={"partitions": 4})
    rig.send([record_of(each, START + n, n % 4) for n, each in enumerate(TICKETS)])
    service = rig.start()
    result = rig.settle(service)
    for model in service.models:
        assert model.fold.scoreboard.examples == len(TICKETS[model.position.shard :: 2])
        assert model.fold.core.learned == result["learned"] == len(TICKETS)
    assert result["examples"] == len(rig.predictions()) == len(TICKETS)
    assert rig.replay("copy")["digest"] == result["digest"]


def test_messages_that_follow_each_other_closely_share_an_entry(rig, monkeypatch):
    service = rig.start()
    rig.settle(service)
    monkeypatch.setattr("snowstream.service.owner.LINGER_SECONDS", 1000)
    rig.clock.skipped += 1
    rig.send(TICKETS[:1])
    rig.turn_until(rig.predictions, service)
    entries = len(rig.records(rig.names.journal))
    for ticket in TICKETS[1:4]:
        rig.send([ticket])
        service.turn(0)
    rig.clock.skipped += 1000
    rig.turn_until(lambda: len(rig.predictions()) == 4, service)
    assert len(rig.records(rig.names.journal)) == entries + 1


def test_a_lone_message_in_a_fast_stream_holds_up_no_other(rig, monkeypatch):
    service = rig.start()
    rig.settle(service)
    monkeypatch.setattr("snowstream.service.owner.LINGER_SECONDS", 1000)
    rig.send(10_000 * [{"text": "hello"}])
    rig.turn_until(lambda: service.models[0].fold.scoreboard.examples == 10_000, service)
    for count in (10_001, 10_002):
        rig.clock.skipped += 0.1
        rig.send([{"text": "hello"}])
        rig.turn_until(lambda n=count: service.models[0].fold.scoreboard.examples == n, service)


def test_changing_shards_is_refused_with_a_way_forward_that_works(rig):
    rig.configure(topics={"partitions": 2})
    rig.send(TICKETS)
    rig.serve()
    with pytest.raises(UsageError, match=r"has 1 shard.*new `name`.*replay --into main"):
        rig.serve(shards=2)
    inputs = {"examples": rig.names.examples, "labels": rig.names.labels}
    rig.configure(name="wider", shards=2, topics=inputs)
    assert rig.replay("main", disk="new")["learned"] == len(TICKETS)
    assert rig.serve(disk="new")["role"] == "serving"


def test_with_shards_labels_need_as_many_partitions_as_examples(rig):
    rig.broker.create_topic("outcomes", 3)
    with pytest.raises(UsageError, match="outcomes has 3"):
        rig.serve(shards=2, topics={"labels": ["outcomes"]})


def test_a_named_input_topic_must_exist(rig):
    with pytest.raises(UsageError, match="tickets does not exist"):
        rig.serve(topics={"examples": ["tickets"]})


def test_the_journal_outlives_the_input_and_is_never_compacted(any_rig, admin, caplog):
    rig, day = any_rig, 86_400_000
    rig.broker.create_topic(rig.examples.topic, 2, {"retention.ms": str(3 * day)})
    rig.pipeline()
    assert rig.broker.policy(rig.names.labels[0]).retention_ms == 3 * day
    assert rig.broker.policy(rig.names.journal).retention_ms == 10 * day
    admin.alter_topic(rig.names.journal, {"retention.ms": str(day)})
    rig.pipeline()
    assert f"retention.ms to {10 * day}" in caplog.text
    admin.alter_topic(rig.names.journal, {"cleanup.policy": "compact"})
    with pytest.raises(UsageError, match="is compacted"):
        rig.pipeline()


def test_an_idle_owner_writes_an_entry_now_and_then(rig):
    service = rig.start()
    rig.settle(service)
    before = operations.status(rig.pipeline())["shards"][0]["journal_end"]
    for skipped in (0, 0, 301, 0, 2, 0):
        rig.clock.skipped += skipped
        service.turn(0)
    assert operations.status(rig.pipeline())["shards"][0]["journal_end"] == before + 1


def test_a_stalled_partition_shows_in_its_lag_while_the_others_flow(rig, monkeypatch):
    rig.configure(topics={"partitions": 2})
    rig.send([record_of(each, START + n, n % 2) for n, each in enumerate(TICKETS)])
    stalled = Partition(rig.examples.topic, 1)
    with closing(rig.broker.reader()) as reader:
        pause = type(reader).pause
    monkeypatch.setattr(type(reader), "pause", lambda self, paused: pause(self, [*paused, stalled]))
    service = rig.start()
    rig.turn_until(rig.predictions, service, skip=0.3)
    rig.clock.skipped += 1
    service.turn(0)
    lags = service.view.shards[0].lags
    assert (lags[rig.examples], lags[stalled]) == (0, 150)


def test_a_slow_commit_does_not_let_one_partition_run_ahead_of_another(rig, monkeypatch):
    rig.configure(topics={"partitions": 2})
    rig.send([record_of(each, START + n, n % 2) for n, each in enumerate(TICKETS)])
    with closing(rig.broker.reader()) as reader:
        poll, pause = type(reader).poll, type(reader).pause
    late, commit = [Partition(rig.examples.topic, 1)], owner.Owner.commit

    def commit_slowly(self, batch):
        commit(self, batch)
        rig.clock.skipped += 60

    def poll_one_late(self, timeout):
        fetched = poll(self, timeout)
        if rig.examples in fetched:
            late.clear()
        return fetched

    monkeypatch.setattr(owner.Owner, "commit", commit_slowly)
    monkeypatch.setattr(type(reader), "pause", lambda self, paused: pause(self, [*paused, *late]))
    monkeypatch.setattr(type(reader), "poll", poll_one_late)
    assert rig.serve()["digest"] == digest_of_training(TICKETS)


def test_a_transaction_that_hangs_in_the_journal_is_named(rig, monkeypatch, caplog):
    rig.send(TICKETS[:10])
    end_offsets = type(rig.broker).end_offsets

    def with_an_open_entry(self, partitions, *, committed=True):
        return {key: end + (not committed) for key, end in end_offsets(self, partitions).items()}

    monkeypatch.setattr(type(rig.broker), "end_offsets", with_an_open_entry)
    hanging = f"a transaction hangs in {rig.names.journal}/0 at offset 0"
    rig.turn_until(lambda: hanging in caplog.text, rig.start(), skip=1)
    assert rig.predictions() == []


def test_a_follower_that_has_diverged_stops(rig):
    rig.send(TICKETS[:10])
    rig.serve()
    [path] = rig.snapshots()
    model = Model.load(path)
    model.fold.core.learn(model.fold.reader.read_fields(TICKETS[10]), "never sent")
    model.save(path)
    rig.send(TICKETS[10:])
    service = rig.start(disk="sound")
    rig.settle(service)
    with pytest.raises(Diverged, match="replay --into"):
        rig.settle(rig.start())


@pytest.mark.parametrize(
    ("value", "complaint"), [(b"hello", "not a journal entry"), (b'{"version": 3}', "format 3")]
)
def test_a_foreign_record_in_the_journal_is_named(value, complaint):
    with pytest.raises(SnowstreamError, match=f"journal/0/7 .*{complaint}"):
        Entry.decode(value, "journal/0/7")
