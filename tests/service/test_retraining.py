"""Replays, shadows, promotion and deletion."""

import json
import threading
from itertools import groupby

import pytest

from snowstream.brokers.interface import BrokerError, Record
from snowstream.errors import SnowstreamError, UsageError
from snowstream.model.fold import Fold
from snowstream.model.model import Model
from snowstream.model.results import digest_of
from snowstream.operations import models as operations
from snowstream.operations.replay import Replay
from snowstream.times import format_millis
from tests.service.rig import (
    HOUR,
    START,
    digest_of_training,
    fold_records,
    tickets,
    trained_fold,
    without_label,
)

TICKETS = tickets(300)
HOURS = [TICKETS[:100], TICKETS[100:200], TICKETS[200:]]
FLIPPED = [ticket | {"label": "wrong"} for ticket in HOURS[1]]
SECOND_HOUR = {"since": format_millis(START + HOUR), "until": format_millis(START + 2 * HOUR)}


def send_by_the_hour(rig, hours=HOURS, then=lambda: None):
    for hour, messages in enumerate(hours):
        rig.send(messages, at=START + hour * HOUR)
        then()


def trained_file(path, messages):
    Model(trained_fold(messages)).save(path)
    return path


def test_a_replay_where_the_service_never_ran_gives_a_warm_start(any_rig, caplog):
    rig = any_rig
    caplog.set_level("INFO")
    rig.send(TICKETS[:200])
    assert rig.replay("main")["digest"] == digest_of_training(TICKETS[:200])
    assert "this replay writes its journal" in caplog.text
    assert rig.predictions() == []
    rig.send(TICKETS[200:])
    assert rig.serve()["digest"] == digest_of_training(TICKETS)
    assert [each["model_step"] for each in rig.predictions()] == list(range(200, 300))


@pytest.mark.parametrize("serves_each_hour", [True, False])
@pytest.mark.parametrize("has_served", [True, False])
def test_since_and_until_cut_by_record_time(rig, serves_each_hour, has_served):
    send_by_the_hour(rig, then=rig.serve if serves_each_hour and has_served else lambda: None)
    if has_served:
        rig.serve()
    result = rig.replay("part", since=START + HOUR + 10, until=START + 2 * HOUR + 50)
    assert result["digest"] == digest_of_training(TICKETS[110:250])
    assert rig.serve(model="part")["digest"] == digest_of_training(TICKETS[110:])


def test_a_replay_never_overwrites_a_model(rig):
    rig.serve()
    for disk in ("disk", "empty"):
        with pytest.raises(UsageError, match="delete main"):
            rig.replay("main", disk=disk)


def test_a_replay_goes_on_after_an_interruption(rig, monkeypatch):
    send_by_the_hour(rig, then=rig.serve)
    monkeypatch.setattr("snowstream.journal.follower.STEP_SECONDS", 0.0005)
    stop, shares = threading.Event(), []
    with pytest.raises(SnowstreamError, match="Run it again"):
        Replay(rig.pipeline(), "v2").run(stop, lambda _, share: share > 0.3 and stop.set())
    assert operations.status(rig.pipeline())["models"] == ["main"]
    [progress] = rig.pipeline().unfinished_folder("v2").snapshots()
    assert 0 < Model.load(progress.path).fold.scoreboard.examples < len(TICKETS)
    progress_model = Model.load(progress.path)
    progress_model.fold.scoreboard.events["seen before the stop"] = 1
    progress_model.save(progress.path)
    [model] = Replay(rig.pipeline(), "v2").run(threading.Event(), lambda _, s: shares.append(s))
    assert model.fold.scoreboard.events["seen before the stop"] == 1
    assert (digest_of([model]), shares[-1]) == (digest_of_training(TICKETS), 1)


@pytest.mark.parametrize("labels_come_late", [False, True])
def test_excluding_an_hour_gives_a_model_that_never_saw_its_labels(any_rig, labels_come_late):
    rig = any_rig
    never_saw = Fold(rig.config().model_settings)
    for hour, messages in enumerate([HOURS[0], FLIPPED, HOURS[2]]):
        at = START + hour * HOUR
        sent = [(messages, rig.names.examples[0], "examples", at)]
        if labels_come_late:
            labels = [{"id": message["id"], "label": message["label"]} for message in messages]
            sent = [
                ([without_label(x) for x in messages], rig.names.examples[0], "examples", at),
                (labels, rig.names.labels[0], "labels", at + 1000),
            ]
        for batch, topic, kind, time in sent:
            rig.send(batch, topic, at=time)
            if messages is not FLIPPED:
                records = [Record(0, time, None, json.dumps(x).encode()) for x in batch]
                fold_records(never_saw, kind, records, time)
    spoiled = rig.serve()["digest"]
    undone = rig.replay("undone", learning={"exclude": [SECOND_HOUR]})["digest"]
    assert undone == digest_of([Model(never_saw)]) != spoiled


@pytest.mark.parametrize("shards", [1, 2])
def test_undo_from_a_snapshot_needs_no_older_input(rig, embedded_admin, shards):
    rig.configure(shards=shards)
    rig.send(HOURS[0], at=START)
    rig.serve()
    before = rig.snapshots()[0]
    for path in rig.snapshots():  # As if that had been an hour ago.
        renamed = path.rename(path.with_name(f"20200101T000000Z{path.name[16:]}"))
        before = renamed if path == before else before
    rig.send(FLIPPED, at=START + HOUR)
    rig.send(HOURS[2], at=START + 2 * HOUR)
    rig.serve()
    rig.configure(learning={"exclude": [SECOND_HOUR]})
    expected = rig.replay("whole")["digest"]
    embedded_admin.delete_records(rig.examples, 30)
    assert rig.replay("undone", source=before)["digest"] == expected


def test_an_undo_from_too_late_a_snapshot_is_refused(rig):
    send_by_the_hour(rig, then=rig.serve)
    with pytest.raises(UsageError, match="too late to exclude"):
        rig.replay("undone", source=rig.snapshots()[0], learning={"exclude": [SECOND_HOUR]})


def test_a_replay_that_would_learn_excluded_labels_again_says_so(rig, caplog):
    send_by_the_hour(rig)
    rig.serve(learning={"exclude": [SECOND_HOUR]})
    rig.replay("same", source=rig.snapshots()[0], learning={"exclude": [SECOND_HOUR]})
    assert not caplog.text
    rig.replay("forgetful")
    assert f"leaves out the labels from {SECOND_HOUR['since']}" in caplog.text


def test_from_keeps_weights_and_waiting_examples_through_a_change_of_settings(rig):
    rig.send([*TICKETS[:99], without_label(TICKETS[99])])
    rig.serve()
    source = rig.pipeline().folder("main").path
    with pytest.raises(UsageError, match=r"cannot be kept under another network\.bias"):
        rig.replay("v2", source=source, network={"bias": False})
    rig.configure(labels={"wait": "30d"}, network={"max_links": 5000})
    rig.replay("v2", source=source)
    rig.promote("v2")
    rig.send([{"id": "t-99", "label": TICKETS[99]["label"]}])
    assert rig.serve(model="v2")["digest"] == digest_of_training(TICKETS[:100])


def test_from_reads_values_as_its_model_did_unless_told_otherwise(rig):
    rig.send(TICKETS[:20])
    rig.replay("old", input={"values": "literal"})
    source = rig.snapshots("old")[0]
    rig.replay("same", source=source)
    rig.replay("other", source=source, input={"values": "inferred"})
    models = [Model.load(rig.snapshots(name)[0]) for name in ("same", "other")]
    assert [model.settings.input.values for model in models] == ["literal", "inferred"]


@pytest.mark.parametrize(("since", "learned"), [(None, TICKETS), (START + HOUR, TICKETS[:100])])
def test_from_brings_in_a_trained_file(rig, tmp_path, since, learned):
    rig.send(TICKETS[100:], at=START)
    result = rig.replay("main", since=since, source=trained_file(tmp_path / "m", TICKETS[:100]))
    assert result["digest"] == rig.serve()["digest"] == digest_of_training(learned)


@pytest.mark.parametrize(
    ("change", "complaint"),
    [
        (lambda ticket: {"label": ticket["label"], "Body": ticket["text"]}, "renamed"),
        (lambda ticket: ticket | {"label": ticket["label"].upper()}, "labels are spelt"),
    ],
)
def test_from_refuses_a_model_that_does_not_fit_the_topic(rig, tmp_path, change, complaint):
    rig.send(TICKETS)
    with pytest.raises(UsageError, match=complaint):
        rig.replay("main", source=trained_file(tmp_path / "m", map(change, TICKETS)))


def turn_all(rig, condition, *services):
    """Until the condition holds, through the errors with which a deposed owner meets its end."""
    while not condition():
        try:
            rig.turn_until(condition, *services, skip=0.1)
        except BrokerError:
            continue


def test_promotion_and_rollback_hand_over_with_each_input_answered_once(rig):
    rig.send(HOURS[0])
    owner = rig.start()
    rig.settle(owner)
    standby = rig.start(disk="second")
    rig.replay("v2", network={"bias": False})
    shadow = rig.start(model="v2", disk="third")
    assert rig.settle(shadow)["role"] == "shadow"
    everyone = (owner, standby, shadow)

    def roles():
        return sorted([owner.role, standby.role]), shadow.role

    rig.promote("v2")
    turn_all(rig, lambda: roles() == (["shadow", "shadow"], "serving"), *everyone)
    rig.send(HOURS[1])
    turn_all(rig, lambda: len(rig.predictions()) == 200, *everyone)
    rig.promote("main")
    turn_all(rig, lambda: roles() == (["serving", "standby"], "shadow"), *everyone)
    rig.send(HOURS[2])
    turn_all(rig, lambda: len(rig.predictions()) == 300, *everyone)
    runs = groupby(prediction["model"] for prediction in rig.predictions())
    assert [(model, len(list(run))) for model, run in runs] == [
        (model, 100) for model in ("main", "v2", "main")
    ]


def test_the_old_model_serves_until_the_promoted_one_runs_and_then_never(rig, caplog):
    caplog.set_level("INFO")
    rig.serve()
    rig.replay("v2")
    rig.promote("v2")
    rig.send(HOURS[0])
    old = rig.start()
    rig.turn_until(rig.predictions, old, skip=1)
    rig.stop(old)
    assert rig.serve(model="v2")["role"] == "serving"
    rig.send(HOURS[1])
    assert rig.serve()["role"] == "shadow"
    assert "run `snowstream promote main`" in caplog.text
    assert len(rig.predictions()) == 100


def test_only_a_model_that_exists_is_run_or_promoted(rig):
    rig.serve()
    for attempt in (lambda: rig.promote("v3"), lambda: rig.serve(model="v3")):
        with pytest.raises(UsageError, match="no model v3; its models are: main"):
            attempt()


def test_delete_spares_the_serving_and_the_promoted_and_frees_the_name(rig):
    rig.send(TICKETS)
    rig.serve()
    rig.replay("v2")
    rig.serve(model="v2", disk="elsewhere")
    rig.promote("v2")
    for model, reason in (("main", "serves"), ("v2", "is promoted")):
        with pytest.raises(UsageError, match=reason):
            operations.delete(rig.pipeline(), model)
    rig.promote("main")
    shadow = rig.start(model="v2", disk="elsewhere")
    rig.settle(shadow)
    operations.delete(rig.pipeline(), "v2")
    with pytest.raises(SnowstreamError, match="was deleted"):
        rig.turn_until(lambda: False, shadow, skip=1)
    assert rig.snapshots("v2") == []
    assert not any(r.value for r in rig.records(rig.names.models) if b"v2/" in r.key)
    digest = rig.replay("v2", network={"bias": False})["digest"]
    assert rig.serve(model="v2", disk="elsewhere")["digest"] == digest
