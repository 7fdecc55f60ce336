"""Several targets in one fold. `Stream` goes through a snapshot after each record."""

import io
import json
import random

import fastavro
import msgpack
import pytest

from snowstream.brokers.interface import Outgoing
from snowstream.learner.tagger import Tagger
from snowstream.messages.settings import OutputSettings
from snowstream.messages.writer import PredictionWriter
from snowstream.model.feed import RowFeed
from snowstream.model.fold import Fold
from snowstream.registry.predictions import as_avro, prediction_schema
from tests.envelopes.events import event
from tests.service.rig import TARGETS, tickets, without_label
from tests.service.stream import SECOND, Stream, contents_of

TICKETS = tickets(400, targets=True)
A = without_label(TICKETS[0], TARGETS) | {"id": "a"}


def counts(stream, name):
    board = stream.fold.head(name).scoreboard
    return board.learned, dict(board.late_labels)


def trained(**settings):
    stream = Stream(reloads=False, **{"targets": TARGETS} | settings)
    for ticket in TICKETS:
        stream.put(ticket)
    return stream


def scattered(seed):
    """Each label comes inline, early, late, twice, corrected or never, in either topic."""
    chance, records = random.Random(seed), []
    for number, ticket in enumerate(TICKETS[:120]):
        apart = [name for name in TARGETS if chance.random() < 0.6]
        records.append((number, "examples", without_label(ticket, apart)))
        for name in apart:
            for source in chance.choices([ticket, ticket, TICKETS[-number]], k=chance.randrange(3)):
                label = {"id": ticket["id"], name: source[name]}
                topic = chance.choice(["examples", "labels"])
                records.append((number + chance.uniform(-5, 40), topic, label))
    return sorted(records, key=lambda record: record[0])


@pytest.mark.parametrize("seed", range(3))
def test_each_target_learns_what_a_pipeline_of_its_own_would(seed):
    labels = {"wait": "0.08s", "max_pending": 25}
    defaults = {"team": None, "tags": [], "hours": 48}
    targets = {name: keys | {"default": defaults[name]} for name, keys in TARGETS.items()}
    together = Stream(reloads=False, targets=targets, labels=labels)
    alone = {
        name: Stream(
            reloads=False,
            input={"label": name, **keys},
            labels=labels | {"label": name, "default": defaults[name]},
        )
        for name, keys in TARGETS.items()
    }
    for number, (_, topic, message) in enumerate(scattered(seed)):
        together.put(message, topic=topic)
        if number % 40 == 0:
            together.reload()
        for name, stream in alone.items():
            own = without_label(message, set(TARGETS) - {name})
            stream.put(own if len(own) > 1 else None, topic=topic)
    for name, stream in alone.items():
        head = together.fold.head(name)
        assert head.network.digest() == stream.digest
        assert counts(together, name) == counts(stream, "")
        assert set(head.scoreboard.late_labels) >= {"joined", "early", "corrected", "orphan"}
        for ours, theirs in zip(together.predictions, stream.predictions, strict=True):
            assert ours["targets"][name] == without_label(theirs, ["id", "model", "source"])


def test_a_later_version_brings_the_labels_that_were_missing_and_gets_no_prediction():
    stream = Stream(targets=TARGETS)
    stream.put(A | {"team": "billing"})
    stream.put(A | {"team": "billing", "tags": ["b", "a"]})
    stream.put(A | {"team": "devices", "tags": ["a", "b"], "hours": 0})
    assert len(stream.predictions) == 1
    assert counts(stream, "team") == (2, {"duplicate": 1, "corrected": 1})
    assert counts(stream, "tags") == (1, {"joined": 1, "duplicate": 1})
    assert counts(stream, "hours") == (1, {"joined": 1})


def test_a_row_gets_each_label_from_the_update_that_fills_it_in():
    stream = Stream(targets=TARGETS, input={"envelope": "debezium"})
    row = A | dict.fromkeys(TARGETS)
    stream.put(event("c", row))
    stream.put(event("u", row | {"team": "billing"}))
    stream.put(None, key=b"a")  # It ends the waits, so only `team` still knows the row.
    stream.put(event("u", row | {"team": "billing", "hours": 2}))
    assert (len(stream.predictions), stream.events["row_updates"]) == (1, 2)
    assert counts(stream, "team") == (1, {"joined": 1, "duplicate": 1})
    assert counts(stream, "hours") == (0, {"orphan": 1})


def test_a_label_that_one_target_refuses_does_not_cost_the_others_theirs():
    stream = Stream(targets={"class": {}, **TARGETS}, network={"max_labels": 1})
    stream.put(A | {"id": None, "class": "x", "tags": ["a"]})
    stream.put(A)
    stream.put({"id": "a", "class": "y", "tags": ["a", "b"], "hours": 1}, topic="labels")
    [rejection] = stream.answers.rejections
    assert (rejection.kind, rejection.reason[:13]) == ("max_labels", "target class:")
    assert [counts(stream, name)[0] for name in ("class", "tags", "hours")] == [1, 2, 1]
    tags = stream.fold.head("tags")
    assert (tags.labels, tags.scoreboard.events["unlearnable"]) == (["a"], 1)


def test_a_stored_tag_that_a_new_list_lacks_is_left_out_and_the_rest_are_learned():
    message = {"text": "hello", "label": ["a", "b"]}
    before = Stream(input={"task": "tags"})
    before.put(message)
    settings = Stream(input={"task": "tags"}, network={"labels": ["a"]}).fold.settings
    fold = Fold(settings, Tagger.load(settings.network, b"".join(before.fold.networks[0].dump())))
    fold.apply(RowFeed([json.dumps(message).encode()], [1], "file:"))
    board = fold.scoreboard
    assert (board.learned, board.events["unlearnable"], dict(board.rejected)) == (1, 1, {})


def test_an_early_labels_weight_is_its_own_targets_alone():
    digests = []
    for weight in (1, 5):
        stream = Stream(targets=TARGETS, labels={"weight": "w"})
        stream.put(TICKETS[1])
        stream.put({"id": "a", "hours": 3, "w": weight}, topic="labels")
        stream.put(A | {"team": "x", "tags": ["y"]})
        digests.append([network.digest() for network in stream.fold.networks])
    assert [a == b for a, b in zip(*digests, strict=True)] == [False, True, True]


def test_a_waiting_example_is_stored_once_for_all_targets_and_goes_with_its_wait():
    stream = Stream(targets=TARGETS, labels={"wait": "1s"})
    stream.put(A | {"note": "a long secret"})
    assert contents_of(stream.snapshot).count(b"a long secret") == 1
    stream.pass_time(2 * SECOND)
    assert b"a long secret" not in contents_of(stream.snapshot)


def test_scores_are_those_of_the_predictions_that_went_out():
    stream = trained()
    answers = {name: [each["targets"][name] for each in stream.predictions] for name in TARGETS}
    tags = [(set(x["prediction"]), set(x["actual"])) for x in answers["tags"]]
    f1 = 2 * sum(len(a & b) for a, b in tags) / sum(len(a) + len(b) for a, b in tags)
    tally = stream.fold.head("tags").scoreboard.tally()
    assert tally.micro_f1 == pytest.approx(f1) and f1 > 0.7
    assert tally.totals["mistakes"] == sum(a != b for a, b in tags)
    first, *hours = answers["hours"]
    assert (first["prediction"], first["interval"]) == (None, None)
    tally = stream.fold.head("hours").scoreboard.tally()
    errors = [abs(x["prediction"] - x["actual"]) for x in hours]
    covered = [x["interval"] and x["interval"][0] <= x["actual"] <= x["interval"][1] for x in hours]
    assert tally.mean_of("absolute_error") == pytest.approx(sum(errors) / len(hours))
    assert tally.mean_of("covered") == pytest.approx(covered.count(True) / len(hours))
    assert tally.mean_of("absolute_error") < tally.mean_of("baseline_error") / 2


def test_thresholds_change_what_is_given_out_and_no_count_of_the_journal():
    plain = trained()
    own = {"task": "tags", "thresholds": {"urgent": 1, "repeat": 0.01}}
    strict = trained(targets=TARGETS | {"tags": own}, output={"thresholds": {"billing": 1}})
    assert (strict.digest, strict.fold.counts()) == (plain.digest, plain.fold.counts())

    def given(stream, name, label):
        return sum(label in (x["targets"][name]["prediction"] or "") for x in stream.predictions)

    assert given(strict, "tags", "urgent") < given(plain, "tags", "urgent") / 2
    assert given(strict, "tags", "repeat") > given(plain, "tags", "repeat")
    assert given(strict, "team", "billing") < given(plain, "team", "billing") / 2
    assert given(strict, "tags", "outage") == given(plain, "tags", "outage")


@pytest.fixture(scope="module")
def fold():
    return trained().fold


def answer(fold, message, max_bytes=10**6, **output):
    fold.reader.read(json.dumps(message).encode())
    return fold.prediction_for(
        PredictionWriter(OutputSettings(**output), "main", max_bytes), b"", 0
    )


def without_nulls(value):
    if isinstance(value, dict):
        return {key: without_nulls(each) for key, each in value.items() if each is not None}
    return list(map(without_nulls, value)) if isinstance(value, list) else value


@pytest.mark.parametrize("details", [{}, {"reasons": 2, "include": ["channel"]}])
def test_three_encodings_say_the_same_and_asking_changes_nothing(fold, details):
    before = fold.digest(), fold.counts()
    written = json.loads(answer(fold, TICKETS[5], **details))
    packed = answer(fold, TICKETS[5], format="msgpack", **details)
    assert msgpack.unpackb(packed) == written
    schema = prediction_schema(is_one_class=False)
    [record] = as_avro([Outgoing(None, packed)], schema, 7, 10**6)
    read = fastavro.schemaless_reader(
        io.BytesIO(record.value[5:]), json.loads(schema.parts[0]), None
    )
    assert without_nulls(read) == written
    assert (fold.digest(), fold.counts()) == before
    assert written["model_step"] == 3 * len(TICKETS)


def test_the_schema_for_any_task_reads_what_one_class_wrote():
    old, new = (prediction_schema(is_one_class=each) for each in (True, False))
    bare = {
        "prediction": "a",
        "confidence": 1.0,
        "top": [],
        "model": "",
        "model_step": 0,
        "source": "",
    }
    [record] = as_avro([Outgoing(None, msgpack.packb(bare))], old, 7, 10**6)
    schemas = (json.loads(schema.parts[0]) for schema in (old, new))
    assert without_nulls(fastavro.schemaless_reader(io.BytesIO(record.value[5:]), *schemas)) == bare


def test_each_target_has_its_own_reasons_as_far_as_they_fit(fold):
    ticket = {"text": "Urgent: my PolarBox freezes at random", "channel": "phone"}
    targets = json.loads(answer(fold, ticket, reasons=2, top=1))["targets"]
    assert sorted(targets["tags"]["prediction"]) == ["outage", "urgent"]
    assert [each["label"] for each in targets["tags"]["top"]] == targets["tags"]["prediction"]
    assert targets["tags"]["reasons"][0]["field"] == "text"
    assert {x["field"]: x["weight"] for x in targets["hours"]["reasons"]}["channel"] < 0
    room = len(answer(fold, ticket)) + 100
    cut = json.loads(answer(fold, ticket, room, reasons=2))
    assert (cut["omitted"], cut["targets"]["hours"]["reasons"]) == (["reasons"], [])


def test_the_most_targets_that_there_can_be():
    names = [f"t{number:02}" for number in range(32)]
    stream = Stream(
        reloads=False, targets={name: {} for name in names}, output={"format": "msgpack"}
    )
    stream.put(A | {"t31": "x"})
    stream.reload()
    answers = msgpack.unpackb(stream.answers.predictions[0])["targets"]
    assert [each.get("actual") for each in answers.values()] == [None] * 31 + ["x"]
