"""What is learned of a label: defaults, maps, weights, exclusions and limits."""

import json
import threading

import pytest
from pydantic import ValidationError

from snowstream import Network
from snowstream.config import Config
from snowstream.errors import Rejected, UsageError
from snowstream.model.model import Model
from snowstream.operations.replay import Replay
from tests.service.rig import digest_of_training, tickets, trained_fold, without_label
from tests.service.stream import SECOND, A, B, C, Stream, contents_of, learned

TICKETS = tickets(200)


def test_nothing_is_predicted_until_two_labels_are_known():
    stream, network = Stream(network={"labels": ["x", "y"]}), Network()
    for message, label in ((A, "x"), (B, "x"), (C, "y")):
        assert (network.predict_one(message), network.predict_proba_one(message)) == (None, {})
        network.learn_one(message, label)
        stream.put(message | {"label": label})
    stream.put(A | {"id": "d"})
    *early, last = [(p["prediction"], p["confidence"], p["top"]) for p in stream.predictions]
    assert early == [(None, 0, [])] * 3
    assert None not in (last[0], network.predict_one(A))


def test_an_example_whose_wait_ends_gets_the_default_label():
    stream = Stream(labels={"wait": "10s", "default": "ok"})
    for message in (A, B, C):
        stream.put(message, key=message["id"].encode())
    stream.label("b", "fraud")
    stream.put(None, key=b"c")
    stream.pass_time(11 * SECOND)
    stream.label("a", "fraud")
    assert stream.digest == learned((B, "fraud"), (A, "ok"))
    assert (stream.events["defaulted"], stream.events["expired"]) == (1, 0)
    assert (stream.fold.scoreboard.scored, stream.outcomes) == (2, {"joined": 1, "orphan": 1})


def test_an_example_whose_label_was_excluded_or_crowded_out_gets_no_default():
    excluded = {"exclude": [{"where": {"by": "bot"}}]}
    stream = Stream(labels={"wait": "10s", "default": "ok", "max_pending": 1}, learning=excluded)
    stream.put(A)
    stream.label("a", "fraud", by="bot")
    stream.pass_time(11 * SECOND)
    stream.put(B)
    stream.put(C)
    stream.pass_time(11 * SECOND)
    assert (stream.events["excluded"], stream.events["dropped"]) == (1, 1)
    assert stream.digest == learned((C, "ok"))


def test_in_a_file_a_row_without_a_label_has_the_default_in_its_place():
    rows = [ticket if ticket["label"] == "billing" else without_label(ticket) for ticket in TICKETS]
    whole = [row | {"label": row.get("label", "other")} for row in rows]
    settings = Config(labels={"default": "other"}).model_settings
    fold, first = trained_fold(rows, settings), ["label" in row for row in rows].index(True)
    assert (fold.core.learned, fold.scoreboard.scored) == (200, 200)
    assert (
        fold.scoreboard.tally().label_scored == trained_fold(whole).scoreboard.tally().label_scored
    )
    assert trained_fold(rows[first:], settings).core.digest() == digest_of_training(whole[first:])


def test_in_a_file_whose_labels_follow_their_rows_the_default_comes_at_its_end():
    settings = Config(labels={"default": "ok"}).model_settings
    fold = trained_fold([A, B, {"id": "b", "label": "fraud"}], settings)
    fold.end_file()
    assert fold.core.digest() == learned((B, "fraud"), (A, "ok"))


def test_labels_are_mapped_by_every_route():
    settings = {"labels": {"map": {"X": "x", 1: "x", "NA": None}}}
    stream, network = Stream(**settings), Network(settings)
    stream.put(A | {"label": "X"})
    stream.put(B | {"label": "NA"})
    stream.put(C)
    stream.label("c", "NA")
    stream.put({"id": "c", "label": "NA"})
    stream.label("c", 1.0)
    stream.label("b", "y")
    for message, label in ((A, "X"), (B, "NA"), (C, 1), (B, "y")):
        network.learn_one(message, label)
    assert stream.digest == network.digest() == learned((A, "x"), (C, "x"), (B, "y"))
    assert [each.get("actual") for each in stream.predictions] == ["x", None, None]
    assert list(network.predict_proba_one(B | {"candidates": ["X", "NA"]})) == ["x"]


@pytest.mark.parametrize(
    ("settings", "complaint"),
    [
        ({"labels": {"map": {"a": "b", "b": "c"}}}, "final name"),
        ({"labels": {"map": {"ok": None}, "default": "ok"}}, "final name"),
        ({"labels": {"default": "ok"}, "network": {"labels": ["a", "b"]}}, "does not list"),
        ({"learning": {"exclude": [{"where": {}}]}}, "at least 1"),
        ({"input": {"weight": "label"}}, "a path of its own"),
    ],
)
def test_settings_that_contradict_each_other_are_refused(settings, complaint):
    with pytest.raises(ValidationError, match=complaint):
        Config(**settings)


def test_a_replay_from_a_model_renames_merges_and_retires_its_labels(rig):
    rig.send([*TICKETS, *(without_label(ticket) for ticket in tickets(10, start=200))])
    rig.serve()
    source, names = rig.pipeline().folder("main").path, trained_fold(TICKETS).core.labels
    mapping = {names[0]: "new", names[1]: names[2], names[3]: None}
    rig.configure(labels={"map": mapping})
    rig.replay("v2", source=source)
    rig.promote("v2")
    rig.send([{"id": ticket["id"], "label": names[0]} for ticket in tickets(10, start=200)])
    rig.send([ticket | {"id": None} for ticket in TICKETS[:100]])
    assert rig.serve(model="v2")["late_labels"]["joined"] == 10
    answers = rig.predictions()[-100:]
    assert {each["prediction"] for each in answers} == {"new", names[2], *names[4:]}
    right = sum(each["prediction"] == each.get("actual") for each in answers)
    mapped = Network(labels={"map": mapping})
    for ticket in TICKETS:
        mapped.learn_one(ticket, ticket["label"])
    reference = [
        mapped.predict_one(t) == mapping.get(t["label"], t["label"]) for t in TICKETS[:100]
    ]
    assert right >= sum(reference) - 8, (right, sum(reference))


def test_a_weight_is_no_feature_and_is_the_same_by_every_route():
    settings = {"input": {"weight": "w"}, "labels": {"weight": "worth"}}
    inline, late, relabelled = Stream(**settings), Stream(**settings), Stream(**settings)
    network = Network(settings)
    for message, label, weight in ((A, "x", 2.1), (B, "y", "0.5"), (C, "z", 0)):
        inline.put(message | {"label": label, "w": weight})
        network.learn_one(message | {"w": weight}, label)
        late.put(message | {"w": weight})
        late.label(message["id"], label)
        relabelled.label(message["id"], label, worth=weight)
        relabelled.put(message | {"w": 9})
    assert inline.digest == late.digest == relabelled.digest == network.digest()
    assert network.labels == ["x", "y"]
    assert "w" not in inline.fold.reader.read_fields(A | {"w": 1}).feature_names()


@pytest.mark.parametrize("weight", [-1, 1e9, "heavy", [1], True, float("inf"), "nan"])
def test_a_weight_that_is_no_number_in_range_is_refused(weight):
    with pytest.raises(Rejected, match="must be a number from 0 to 1,000,000"):
        Network(input={"weight": "w"}).learn_one(A | {"w": weight}, "x")


@pytest.mark.parametrize(
    ("where", "fields", "key"),
    [
        ({"user.id": [7, 42]}, {"user": {"id": "42"}}, None),
        ({"cc": "kim"}, {"cc": ["lee", "kim"]}, None),
        ({"$key": "kim"}, {}, b"kim"),
        ({"id": "b", "user": "kim"}, {"user": "kim"}, None),
    ],
)
@pytest.mark.parametrize("label", ["inline", "late", "early", "default"])
def test_an_excluded_message_is_predicted_and_leaves_nothing_behind(where, fields, key, label):
    labels = {"wait": "10s", "default": "y" if label == "default" else None}
    stream = Stream(learning={"exclude": [{"where": where}]}, labels=labels)
    stream.put(A | {"user": "kim", "label": "x"})
    if label == "early":
        stream.label("b", "y")
    own = "y" if label == "inline" else None
    stream.put({"id": "b", "text": "secretive", "label": own} | fields, key=key)
    if label == "late":
        stream.label("b", "y")
    assert b"secretive" not in contents_of(stream.snapshot)
    stream.pass_time(11 * SECOND)
    assert (len(stream.predictions), stream.outcomes) == (2, {})
    assert stream.digest == learned((A | {"user": "kim"}, "x"))


def test_a_person_is_erased_only_by_a_replay_from_the_topics(rig, caplog):
    rig.send([ticket | {"user": number % 10} for number, ticket in enumerate(TICKETS)])
    rig.serve()
    source, without = rig.pipeline().folder("main").path, {"exclude": [{"where": {"user": 3}}]}
    with pytest.raises(UsageError, match=r"replay without --from.*--exclude-from-now"):
        rig.replay("v2", source=source, learning=without)
    rest = [ticket | {"user": n % 10} for n, ticket in enumerate(TICKETS) if n % 10 != 3]
    assert rig.replay("v2", learning=without)["digest"] == digest_of_training(rest)
    assert "No example matches" not in caplog.text
    rig.replay("typo", learning={"exclude": [{"where": {"usr": 3}}]})
    assert "No example matches" in caplog.text
    rig.promote("v2")
    rig.replay("forgetful")
    assert "1 `where` in learning.exclude that this config lacks" in caplog.text
    kept = Replay(rig.pipeline(learning=without), "v3", source=source, excludes_from_now=True)
    [model] = kept.run(threading.Event(), lambda *_: None)
    assert (model.fold.core.learned, len(model.fold.joiner().pending)) == (200, 180)


@pytest.mark.parametrize(
    "reading",
    [
        {"fields": {"ssn": "ignore", "user.ssn": "ignore", "cards.ssn": "ignore"}},
        {"only": ["text", "user.name", "cards.kind"]},
    ],
)
@pytest.mark.parametrize("label", [None, "x"])
def test_a_snapshot_holds_only_what_the_model_reads(reading, label):
    stream, secret = Stream(input=reading), "078-05-1120"
    nested = {"user": {"name": "Kim", "ssn": secret}, "cards": [{"kind": "visa", "ssn": secret}]}
    stream.put(A | nested | {"ssn": secret, "id": secret, "label": label}, key=secret.encode())
    assert b"Kim" in contents_of(stream.snapshot)
    assert secret.encode() not in contents_of(stream.snapshot)


def test_a_replay_from_a_model_takes_newly_ignored_fields_out_of_what_waits(rig):
    rig.send([A | {"ssn": "078-05-1120"}])
    rig.serve()
    rig.replay("v2", source=rig.snapshots()[0], input={"fields": {"ssn": "ignore"}})
    assert b"078-05-1120" in contents_of(rig.snapshots()[0].read_bytes())
    assert b"078-05-1120" not in contents_of(rig.snapshots("v2")[0].read_bytes())
    assert len(Model.load(rig.snapshots("v2")[0]).fold.joiner().pending) == 1


@pytest.mark.parametrize("network", [{"max_labels": 2}, {"labels": ["x", "y"]}])
def test_a_label_that_cannot_be_learned_does_not_cost_its_message_the_prediction(network):
    stream = Stream(network=network)
    for message, label in ((A, "x"), (B, "y"), (C, "z")):
        stream.put(message | {"label": label})
    assert stream.predictions[-1]["prediction"] in ("x", "y")
    assert (stream.events["unlearnable"], stream.answers.rejections) == (1, [])
    assert stream.fold.core.labels == ["x", "y"]


def test_junk_labels_make_room_for_a_real_one():
    stream, rows = Stream(reloads=False, network={"max_labels": 40}), tickets(3000)
    stream.put(A)
    for number in range(60):
        stream.put({"text": f"junk {number}", "label": f"junk{number}"})
    stream.put({"id": "waits", "text": "junk 7"})
    for row in rows:
        stream.put(row)
    stream.label("waits", rows[0]["label"])
    stream.reload()
    assert set(stream.fold.core.labels) == {row["label"] for row in rows}
    answers = map(json.loads, stream.answers.predictions[-500:])
    assert sum(each["prediction"] == each["actual"] for each in answers) > 450
    assert (len(stream.predictions), stream.outcomes) == (3062, {"joined": 1})
