"""Shards teach each other, and each model learns only what its own settings allow."""

import json

import pytest

from snowstream.brokers.interface import Outgoing, Partition
from snowstream.errors import SnowstreamError, UsageError
from snowstream.journal import lessons, sharing
from snowstream.journal.exchange import Exchange
from snowstream.operations.models import bring_up_to_date
from snowstream.times import format_millis
from tests.service.rig import HOUR, START, TARGETS, record_of, tickets, without_label

TICKETS = tickets(120)
PERSON = {"customer": "c-7", "text": "I am Zebediah", "label": "billing"}


@pytest.fixture(autouse=True)
def sharded(rig, monkeypatch):
    monkeypatch.setattr(sharing, "TAKE_SECONDS", 0)
    rig.configure(shards=3)


def serve(rig, **changes):
    service = rig.start(**changes)
    rig.settle(service)
    rig.stop(service)
    return service.models


def digests(models):
    return [model.fold.digest() for model in models]


def learned(models):
    return [model.fold.core.learned for model in models]


def lesson_bytes(rig, model=""):
    records = rig.records(rig.names.lessons)
    return b"".join(each.value for each in records if f"/{model}".encode() in each.key)


def knows_the_name(model):
    """Any text has some features that the model knows, so the name is compared with another."""
    fold = model.fold
    counts = [
        fold.core.known_feature_count(fold.reader.read_fields({"text": name}))
        for name in ("Zebediah", "Xqzzyvkw")
    ]
    return counts[0] > counts[1]


def test_one_shard_needs_no_topic(rig):
    rig.configure(shards=1)
    rig.send(TICKETS)
    rig.serve()
    rig.replay("copy")
    assert not rig.broker.topics([rig.names.lessons])


def test_a_label_that_one_shard_saw_is_predicted_by_another(rig):
    rare = {"text": "the moon is made of cheese", "label": "astronomy"}
    rig.send([*TICKETS, *[record_of(rare, partition=0)] * 8])
    serve(rig)
    rig.send([record_of(without_label(rare) | {"id": "asked"}, partition=2)])
    serve(rig)
    assert [x["prediction"] for x in rig.predictions() if x.get("id") == "asked"] == ["astronomy"]


def test_late_corrected_and_default_labels_are_shared_and_counted_once(rig):
    rig.configure(labels={"wait": "1m", "default": "other"})
    rig.send(map(without_label, TICKETS[:60]), at=START)
    late = [{"id": each["id"], "label": each["label"]} for each in TICKETS[:40]]
    rig.send([*late, late[0] | {"label": "mended"}], rig.names.labels[0], at=START + 1000)
    rig.send(TICKETS[60:], at=START + HOUR)
    models = serve(rig)
    assert learned(models) == [121] * 3
    assert sum(model.fold.scoreboard.learned for model in models) == 121
    assert sum(model.fold.scoreboard.scored for model in models) == 120
    assert rig.replayed_digests("copy") == digests(models)


def test_every_target_is_shared_also_when_its_label_is_late(rig):
    rig.configure(targets=TARGETS)
    rows = tickets(60, targets=True)
    rig.send([{key: row[key] for key in row if key not in TARGETS} for row in rows], at=START)
    late = [{key: row[key] for key in ("id", *TARGETS)} for row in rows]
    rig.send(late, rig.names.labels[0], at=START + 1000)
    models = serve(rig)
    assert {network.learned for model in models for network in model.fold.networks} == {60}
    assert rig.replayed_digests("copy") == digests(models)


def test_a_batch_larger_than_a_record_goes_in_parts(rig, monkeypatch):
    monkeypatch.setattr(lessons, "PART_BYTES", 100)
    rig.send(TICKETS)
    expected = digests(serve(rig))
    rig.replay("copy", until=START)
    assert digests(serve(rig, model="copy")) == expected


def test_a_lesson_holds_only_what_the_model_reads(rig):
    rig.configure(input={"fields": {"customer": "ignore"}})
    rig.send([*TICKETS, PERSON | {"id": "secret-id"}])
    serve(rig)
    assert b"Zebediah" in lesson_bytes(rig)
    assert b"c-7" not in lesson_bytes(rig) and b"secret-id" not in lesson_bytes(rig)


def test_a_person_is_erased_from_every_shard_by_a_field_that_no_lesson_holds(rig):
    rig.configure(input={"fields": {"customer": "ignore"}})
    rig.send([*TICKETS[:60], *[PERSON] * 5])
    assert all(map(knows_the_name, serve(rig)))
    clean = {"model": "clean", "learning": {"exclude": [{"where": {"customer": ["c-7"]}}]}}
    rig.replay("clean", **clean)
    rig.send([PERSON, *TICKETS[60:]])  # The old model still serves, and shares it.
    serve(rig)
    rig.promote("clean", force=True)
    models = serve(rig, **clean)
    assert learned(models) == [len(TICKETS)] * 3
    assert not any(map(knows_the_name, models))
    assert b"Zebediah" not in lesson_bytes(rig, "clean")


def test_a_shadow_shares_labels_that_the_serving_model_never_saw(rig):
    rows = [without_label(each) | {"team": each["label"]} for each in TICKETS]
    other = {"model": "other", "input": {"label": "team"}}
    rig.send(rows[:40])
    serve(rig)
    rig.replay("other", **other)
    rig.send(rows[40:])
    assert learned(serve(rig)) == [0] * 3
    written = len(lesson_bytes(rig))
    compared = digests(bring_up_to_date(rig.pipeline(**other), "other", lambda _: None))
    assert len(lesson_bytes(rig)) == written
    shadow = serve(rig, **other)
    assert learned(shadow) == [len(rows)] * 3
    assert digests(shadow) == compared == rig.replayed_digests("again", **other)


def test_a_shadow_catches_up_without_a_round_trip_for_each_entry(rig, monkeypatch):
    main = rig.start()
    rig.settle(main)
    rig.replay("shadow")
    for ticket in TICKETS[:20]:
        rig.send([ticket])
        rig.settle(main)
    monkeypatch.setattr("snowstream.service.service.SEND_SECONDS", 1000)
    flushes, flush = [], Exchange.flush
    monkeypatch.setattr(Exchange, "flush", lambda self: flushes.append(flush(self)))
    assert learned(serve(rig, model="shadow")) == [20] * 3
    assert len(flushes) < 10


def test_a_replay_that_writes_the_journal_shares_too(rig):
    rig.send(TICKETS)
    replayed = rig.replayed_digests("main")
    models = serve(rig)
    assert (learned(models), digests(models)) == ([len(TICKETS)] * 3, replayed)


@pytest.mark.parametrize(("edge", "count"), [("since", 70), ("until", 50)])
def test_a_replay_of_a_stretch_learns_all_of_that_and_nothing_else(rig, edge, count):
    for rows, at in ((TICKETS[:50], START), (TICKETS[50:], START + HOUR)):
        rig.send(rows, at=at)
        serve(rig)
    assert rig.replay("part", **{edge: START + HOUR})["learned"] == count
    assert learned(serve(rig, model="part")) == [70 if edge == "since" else 120] * 3


def snapshots_of_two_times(rig):
    """Shard 0's is older than the others', so they have taught it more, and it them."""
    rig.send(TICKETS[:40], at=START)
    early = serve(rig)
    rig.send(TICKETS[40:80], at=START + HOUR)
    late = serve(rig)
    rig.send(TICKETS[80:], at=START + 2 * HOUR)
    folder = rig.pipeline(disk="kept").folder("main")
    folder.path.mkdir(parents=True)
    for model in (early[0], *late[1:]):
        path = rig.pipeline().folder("main").snapshots(model.position.shard)
        [saved] = [each for each in path if each.entries == model.position.next_entry]
        (folder.path / saved.path.name).write_bytes(saved.path.read_bytes())
    return folder.path


def test_a_replay_from_snapshots_of_different_times_misses_no_lesson(rig):
    source = snapshots_of_two_times(rig)
    assert rig.serve()["digest"] == rig.replay("copy", source=source)["digest"]


def test_lessons_that_are_gone_are_a_gap_for_a_replay_from_snapshots(rig, embedded_admin):
    source = snapshots_of_two_times(rig)
    rig.serve()
    partition = Partition(rig.names.lessons, 1)
    embedded_admin.delete_records(partition, rig.broker.end_offsets([partition])[partition])
    with pytest.raises(SnowstreamError, match=r"needs what is gone: the batch .*--allow-gaps"):
        rig.replay("copy", source=source)
    assert rig.replay("copy", source=source, allow_gaps=True)["learned"] == len(TICKETS)


def test_an_undo_is_refused_where_only_a_lesson_is_from_the_period(rig):
    rig.configure(shards=2)
    rig.send([record_of(each, START, n % 2) for n, each in enumerate(TICKETS[:20])])
    serve(rig)
    before = rig.pipeline().folder("main").snapshots(1)[0].path
    rig.send([record_of(each, START + HOUR, 1) for each in TICKETS[20:40]])
    serve(rig)
    for snapshot in rig.pipeline().folder("main").snapshots(1):
        if snapshot.path != before:
            snapshot.path.unlink()
    period = {"since": format_millis(START + HOUR), "until": format_millis(START + 2 * HOUR)}
    with pytest.raises(UsageError, match="too late to exclude"):
        rig.replay("undone", source=before.parent, learning={"exclude": [period]})


def test_a_replica_whose_lessons_are_gone_asks_for_a_newer_snapshot(rig, embedded_admin):
    rig.send(TICKETS[:40])
    serve(rig)
    serve(rig, disk="old")
    rig.send(TICKETS[40:])
    expected = digests(serve(rig))
    for number in range(3):
        partition = Partition(rig.names.lessons, number)
        embedded_admin.delete_records(partition, rig.broker.end_offsets([partition])[partition])
    old = rig.start(disk="old")
    rig.turn_until(lambda: digests(old.models) == expected, old, skip=0.5)


def test_an_owner_goes_on_past_lessons_that_are_gone_and_a_replay_skips_alike(
    rig, embedded_admin, caplog, monkeypatch
):
    rig.send(TICKETS[:30])
    service = rig.start()
    rig.settle(service)
    with monkeypatch.context() as patch:
        patch.setattr(sharing.Sharing, "is_due", lambda _: False)
        rig.send([record_of(each, partition=0) for each in TICKETS[30:40]])
        rig.turn_until(lambda: len(rig.predictions()) == 40, service)
        rig.stop(service)
    embedded_admin.delete_topic(rig.names.lessons)
    rig.send([record_of(each, partition=0) for each in TICKETS[40:50]])
    service = rig.start()
    rig.turn_until(lambda: learned(service.models) == [50, 40, 40], service, skip=0.1)
    rig.settle(service)
    assert "Shard 1 goes on without the batches" in caplog.text
    assert rig.replayed_digests("copy") == digests(service.models)


def test_a_stranger_in_the_topic_is_passed_over(rig):
    rig.send(TICKETS[:30])
    serve(rig)
    rig.broker.send(rig.names.lessons, [Outgoing(None, b"hello"), Outgoing(b"key", None)])
    rig.send(TICKETS[30:])
    assert learned(serve(rig)) == [len(TICKETS)] * 3


def test_a_compacted_lessons_topic_is_refused(rig):
    rig.broker.create_topic(rig.names.lessons, 3, {"cleanup.policy": "compact"})
    with pytest.raises(UsageError, match=r"cleanup\.policy to delete"):
        rig.start()


def test_lessons_alone_make_no_lessons_so_idle_shards_fall_silent(rig):
    rig.send(TICKETS)
    service = rig.start()
    rig.settle(service)
    entries = rig.entries()
    with_input = sum(each.records > 0 for each in entries)
    assert len(rig.records(rig.names.lessons)) == with_input
    for _ in range(10):
        rig.clock.skipped += 1
        service.turn(0)
    assert len(rig.records(rig.names.journal)) == len(entries)
    assert "lost" not in json.loads(entries[-1].encode())
