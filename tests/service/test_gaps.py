"""Retention, compaction and recreated topics: the service stops, and each way out works."""

from contextlib import closing

import pytest

from snowstream.brokers.interface import Outgoing, Partition
from snowstream.errors import SnowstreamError
from snowstream.journal import steps
from snowstream.journal.gaps import UnreadGap
from snowstream.operations import models as operations
from tests.service.rig import digest_of_training, record_of, tickets
from tests.support.admin import wait_until

TICKETS = tickets(60)


def failure_of(rig, **changes):
    service = rig.start(**changes)
    with pytest.raises(SnowstreamError) as failure:
        rig.turn_until(lambda: False, service, skip=0.5)
    rig.stop(service)
    return failure.value


def recreate(rig, admin, topic):
    admin.delete_topic(topic)
    rig.broker.create_topic(topic, 1)


def test_unread_input_that_is_gone_stops_the_service_until_the_gap_is_accepted(any_rig, admin):
    rig = any_rig
    rig.send(TICKETS[:20])
    rig.serve()
    rig.send(TICKETS[20:])
    admin.delete_records(rig.examples, 30)
    failure = failure_of(rig)
    assert f"{rig.examples} offsets 20 to 29" in str(failure)
    assert "--accept-gap" in str(failure)
    assert len(rig.predictions()) == 20
    [gap] = operations.status(rig.pipeline())["shards"][0]["gaps"]
    assert gap in str(failure)

    expected = digest_of_training(TICKETS[:20] + TICKETS[30:])
    assert rig.serve(accept_gap=True)["digest"] == expected
    assert sum(len(entry.lost) for entry in rig.entries()) == 1
    for snapshot in rig.snapshots()[:1]:
        snapshot.unlink()
    assert rig.serve()["digest"] == expected


def test_a_recreated_topic_is_not_read_from_the_old_offset(any_rig, admin):
    rig = any_rig
    rig.send(TICKETS[:10])
    rig.serve()
    recreate(rig, admin, rig.examples.topic)
    rig.send(TICKETS[10:])
    assert "deleted and made again" in str(failure_of(rig))
    assert rig.serve(accept_gap=True)["digest"] == digest_of_training(TICKETS)
    assert rig.replay("fresh")["digest"] == digest_of_training(TICKETS[10:])


def test_a_topic_recreated_under_a_running_owner_stops_it(rig, embedded_admin):
    rig.send(TICKETS[:10])
    service = rig.start()
    rig.settle(service)
    recreate(rig, embedded_admin, rig.examples.topic)
    rig.send(TICKETS[10:])
    rig.clock.skipped += 2
    with pytest.raises(UnreadGap):
        rig.settle(service)
    assert len(rig.predictions()) == 10


def test_retention_that_takes_only_a_marker_is_no_gap(any_rig, admin):
    rig = any_rig
    rig.pipeline()
    with closing(rig.broker.writer(f"{rig.config().name}-producer")) as writer:
        writer.commit({rig.examples.topic: [record_of(ticket) for ticket in TICKETS[:10]]})
    wait_until(lambda: rig.broker.end_offsets([rig.examples])[rig.examples] == 11)
    rig.serve()
    admin.delete_records(rig.examples, 11)
    assert rig.serve()["role"] == "serving"
    rig.send(TICKETS[10:])
    assert rig.serve()["digest"] == digest_of_training(TICKETS)


def test_a_new_replica_after_retention_loads_the_published_snapshot(any_rig, admin):
    rig = any_rig
    rig.send(TICKETS[:40])
    rig.serve()
    admin.delete_records(rig.examples, 30)
    rig.send(TICKETS[40:])
    result = rig.serve(disk="empty")
    assert (result["examples"], result["digest"]) == (60, digest_of_training(TICKETS))


def test_accepting_one_gap_does_not_accept_the_next(rig, embedded_admin):
    rig.send(TICKETS[:10])
    rig.serve()
    recreate(rig, embedded_admin, rig.examples.topic)
    service = rig.start(accept_gap=True)
    assert rig.settle(service)["role"] == "serving"
    recreate(rig, embedded_admin, rig.examples.topic)
    rig.clock.skipped += 2
    with pytest.raises(UnreadGap):
        rig.settle(service)


@pytest.mark.parametrize("cause", ["retention", "compaction", "recreation"])
def test_beside_a_running_owner_a_newcomer_gets_past_any_gap(rig, embedded_admin, cause):
    rig.pipeline()
    if cause == "compaction":
        embedded_admin.alter_topic(rig.examples.topic, {"cleanup.policy": "compact"})
    rig.send(TICKETS)
    owner = rig.start()
    digest = rig.settle(owner)["digest"]
    if cause == "retention":
        embedded_admin.delete_records(rig.examples, 30)
    elif cause == "compaction":
        rig.send([Outgoing(TICKETS[5]["id"].encode(), None)])
    else:
        rig.stop(owner, publish=False)
        recreate(rig, embedded_admin, rig.examples.topic)
        owner = rig.start(accept_gap=True)
        rig.settle(owner)
    newcomer = rig.start(disk="empty")
    newcomer.turn(0)
    assert newcomer.view.unready_because

    def has_caught_up():
        owner.shards[0].schedule.finish_save()
        owner.shards[0].schedule.finish_publication(timeout=30)
        return newcomer.view.unready_because is None

    rig.turn_until(has_caught_up, owner, newcomer, skip=0.5)
    assert newcomer.models[0].fold.core.digest() == digest


def serve_past_the_last_snapshot(rig):
    """Leaves snapshots after 20 tickets, and a journal of all 60, as a crash would."""
    rig.send(TICKETS[:20])
    rig.serve()
    rig.send(TICKETS[20:])
    service = rig.start()
    rig.settle(service)
    service.shards[0].drop_model()
    rig.stop(service)


def follow_the_way_out(rig, failure):
    folder = rig.pipeline().folder("main").path
    assert f"replay --into NEW --from {folder} --allow-gaps" in str(failure)
    rig.replay("new", source=folder, allow_gaps=True)
    rig.promote("new")
    result = rig.serve(model="new")
    assert result["role"] == "serving"
    assert len(rig.predictions()) == len(TICKETS)
    return result["digest"]


def test_journalled_input_that_is_gone_stops_a_replica(rig, embedded_admin):
    serve_past_the_last_snapshot(rig)
    embedded_admin.delete_records(rig.examples, 30)
    failure = failure_of(rig)
    assert f"{rig.examples} offsets 20 to 59" in str(failure)
    assert follow_the_way_out(rig, failure) == digest_of_training(TICKETS[:20] + TICKETS[30:])


@pytest.mark.parametrize("left", ["nothing", "steps", "a whole entry"])
def test_lost_entries_stop_a_replica(rig, embedded_admin, monkeypatch, left):
    monkeypatch.setattr(steps, "WHOLE_EVERY_ENTRIES", 1 if left == "a whole entry" else 256)
    monkeypatch.setattr(steps, "WHOLE_EVERY_MILLISECONDS", 10**15)
    serve_past_the_last_snapshot(rig)
    journal = Partition(rig.names.journal, 0)
    end = rig.broker.end_offsets([journal])[journal]
    embedded_admin.delete_records(journal, end if left == "nothing" else end - 2)
    failure = failure_of(rig)
    assert f"of {journal}" in str(failure)
    learned = TICKETS if left == "a whole entry" else TICKETS[:20]
    assert follow_the_way_out(rig, failure) == digest_of_training(learned)


def test_compaction_stops_a_replay_unless_gaps_are_allowed(rig, embedded_admin):
    rig.pipeline()
    embedded_admin.alter_topic(rig.examples.topic, {"cleanup.policy": "compact"})
    rig.send(TICKETS)
    rig.serve()
    rig.send([Outgoing(TICKETS[5]["id"].encode(), None)])
    rig.serve()
    with pytest.raises(SnowstreamError, match=r"took 1 of 60 records.*--allow-gaps"):
        rig.replay("new")
    result = rig.replay("new", allow_gaps=True)
    assert result["digest"] == digest_of_training(TICKETS[:5] + TICKETS[6:])


def test_after_retention_replay_shadow_promotion_and_a_new_replica_need_no_flag(any_rig, admin):
    rig = any_rig
    for start in (0, 20, 40):
        rig.send(TICKETS[start : start + 20])
        rig.serve()
    admin.delete_records(rig.examples, 30)
    digest = digest_of_training(TICKETS[30:])
    assert rig.replay("v2")["digest"] == digest
    assert rig.serve(model="v2")["role"] == "shadow"
    rig.promote("v2")
    result = rig.serve(model="v2", disk="empty")
    assert (result["role"], result["digest"]) == ("serving", digest)
