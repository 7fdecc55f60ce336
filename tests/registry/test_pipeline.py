"""The service on a registry's messages: twins, outages, verdicts, followers and predictions."""

import json
import logging
import threading
from contextlib import closing
from decimal import Decimal

import pytest

from snowstream.brokers.interface import Outgoing
from snowstream.errors import SnowstreamError, UsageError
from snowstream.journal import intake
from snowstream.model.feed import RowFeed
from snowstream.model.fold import Fold
from snowstream.operations.replay import Replay
from tests.registry.bodies import avro_body, framed, record_schema
from tests.service.rig import digest_of_training, record_of, tickets
from tests.support.admin import admin_for
from tests.support.serializers import FORMATS, Producer, deserialized, plain_record, twins

AWAY = (503, b"")
FIRST, SECOND = twins(60), twins(60, 60, version=2)
ROW = record_schema(text="string", label="string")
NOTE = record_schema("Note", text="string")


def digest_of_twins(rig, messages):
    fold, records = Fold(rig.config().model_settings), list(map(plain_record, messages))
    keys, values = [each.key for each in records], [each.value for each in records]
    fold.apply(RowFeed(values, range(len(values)), "", keys))
    return fold.core.digest()


def produce(rig, registry, kind, messages, **options):
    producer = Producer(registry.url, kind, rig.names.examples[0], **options)
    rig.send(records := [producer.record(each) for each in messages])
    return records


def row(schema_id, key=None, text="hello"):
    return Outgoing(key, framed(schema_id, avro_body(ROW, {"text": text, "label": "a"})))


@pytest.fixture
def rig(rig, registry):
    rig.configure(registry={"url": registry.url}, input={"id": "$key"})
    return rig


@pytest.mark.parametrize("by_header", [False, True], ids=["prefix", "header"])
@pytest.mark.parametrize("kind", FORMATS)
def test_each_format_gives_the_digest_of_its_json_twin(rig, registry, kind, by_header):
    sent = produce(rig, registry, kind, FIRST, by_header=by_header)
    sent += produce(rig, registry, kind, SECOND, by_header=by_header, version=2)
    result = rig.serve()
    assert (result["rejected"], result["digest"]) == (0, digest_of_twins(rig, FIRST + SECOND))
    assert [each["id"] for each in rig.predictions()] == [each["id"] for each in FIRST + SECOND]
    answered = [(each.key, each.headers) for each in rig.records(rig.names.predictions)]
    assert answered == [(each.key, each.headers[:1]) for each in sent]
    registry.requests.clear()
    assert rig.replay("again")["digest"] == result["digest"]
    assert not registry.requests


def test_a_standby_follows_headers_on_each_broker_with_no_registry(any_rig, registry):
    rig = any_rig
    rig.configure(registry={"url": registry.url}, input={"id": "$key"})
    rig.send(map(plain_record, FIRST))
    rig.settle(owner := rig.start())
    standby = rig.start(disk="other", registry={"url": None})
    rig.turn_until(lambda: standby.models and standby.models[0].fold.scoreboard.examples, standby)
    produce(rig, registry, "avro", SECOND, by_header=True, version=2)
    count = len(FIRST + SECOND)
    rig.turn_until(lambda: standby.models[0].fold.scoreboard.examples == count, owner, standby)
    assert standby.models[0].fold.core.digest() == digest_of_twins(rig, FIRST + SECOND)


def test_an_outage_is_waited_for_and_shown_and_rejects_nothing(rig, registry, caplog):
    caplog.set_level(logging.INFO)
    produce(rig, registry, "avro", FIRST[:5])
    rig.settle(service := rig.start())
    produce(rig, registry, "avro", FIRST[5:])
    produce(rig, registry, "avro", SECOND, version=2)
    registry.failure = AWAY
    rig.turn_until(lambda: "registry" in (service.view.unready_because or ""), service, skip=0.3)
    assert "HTTP 503" in service.view.unready_because
    assert "HTTP 503. Waiting for it" in caplog.text
    assert len(rig.predictions()) == len(FIRST)  # All that came before the new schema.
    registry.failure = None
    rig.turn_until(lambda: service.view.unready_because is None, service, skip=0.3)
    result = rig.settle(service)
    assert (result["rejected"], result["digest"]) == (0, digest_of_twins(rig, FIRST + SECOND))


def test_a_restart_in_an_outage_goes_on_with_what_is_recorded(rig, registry):
    rig.configure(output={"format": "avro"})
    produce(rig, registry, "avro", FIRST[:30])
    rig.serve()
    produce(rig, registry, "avro", FIRST[30:])
    registry.failure = AWAY
    assert rig.serve(disk="empty")["digest"] == digest_of_twins(rig, FIRST)
    assert len({each.value[:5] for each in rig.records(rig.names.predictions)}) == 1


def test_a_replay_that_writes_the_journal_waits_too(rig, registry, caplog, monkeypatch):
    produce(rig, registry, "avro", FIRST)
    registry.failure = AWAY
    monkeypatch.setattr(rig.clock, "sleep", lambda _: setattr(registry, "failure", None))
    [model] = Replay(rig.pipeline(), "main", None, None, None, False, ()).run(
        threading.Event(), lambda *_: None
    )
    assert "Waiting for it" in caplog.text
    assert model.fold.core.digest() == digest_of_twins(rig, FIRST)


def test_the_verdict_on_an_unknown_schema_stands_once_it_exists(rig, registry):
    rig.send([row(1)])
    rig.settle(service := rig.start())
    assert registry.add(ROW) == 1
    rig.send([row(1, text="again")])
    result = rig.settle(service)
    assert (result["rejected"], result["examples"]) == (1, 1)
    assert result["digest"] == digest_of_training([{"text": "again", "label": "a"}])
    replayed = rig.replay("again")
    assert (replayed["rejected"], replayed["digest"]) == (1, result["digest"])


def test_what_was_rejected_for_want_of_a_registry_stays_so(rig, registry):
    rig.send([row(registry.add(ROW))])
    assert rig.serve(registry={"url": None})["rejected"] == 1
    assert b"registry.url" in rig.rejects()[0]["reason"]
    rig.send([row(1)])
    result, replayed = rig.serve(), rig.replay("again")
    assert (result["examples"], replayed["examples"], replayed["rejected"]) == (1, 1, 1)


def test_an_id_that_a_new_registry_gives_to_another_schema(rig, registry):
    rig.send([row(registry.add(ROW))])
    rig.serve()
    registry.schemas.clear()
    swapped, message = record_schema(label="string", text="string"), {"text": "hi", "label": "b"}
    rig.send([Outgoing(None, framed(registry.add(swapped), avro_body(swapped, message)))])
    expected = digest_of_training([{"text": "hello", "label": "a"}, message])
    assert rig.serve()["digest"] == rig.replay("again")["digest"] == expected


def test_a_reject_says_which_and_keeps_the_original_record(rig, registry):
    good, bad, text = registry.add(ROW), registry.add("{nonsense"), registry.add('"string"')
    listed = record_schema(label={"type": "array", "items": "string"})
    key, header = framed(text, b"\2k"), ("__value_schema_id", framed(99, b""))
    sent = {
        "the value names schema 99, which the registry": row(99, key),
        "schema 2, which cannot be used: it is not valid Avro": row(bad, key),
        "by schema 1, the body ends": Outgoing(key, framed(good, b"\x10cut")),
        "neither a record nor a map": Outgoing(key, framed(text, b"\2x")),
        "the key names schema 98": row(good, framed(98, b"\2k")),
        "label": Outgoing(key, framed(registry.add(listed), avro_body(listed, {"label": ["a"]}))),
        "the value names schema 99": Outgoing(key, b"body", (header,)),
    }
    rig.send(sent.values())
    assert rig.serve()["rejected"] == rig.replay("again")["rejected"] == len(sent)
    rejects = rig.records(rig.names.rejects)
    assert [each[2:4] for each in rejects] == [each[:2] for each in sent.values()]
    assert header in rejects[-1].headers
    for said, headers in zip(sent, rig.rejects(), strict=True):
        assert said in headers["reason"].decode()
    assert [each["kind"].decode() for each in rig.rejects()] == [
        *("unknown_schema", "bad_schema", "bad_avro", "not_a_map"),
        *("unknown_schema", "bad_label", "unknown_schema"),
    ]


def test_keys_become_ids_and_binary_keys_stay_as_they_are(rig, registry):
    def key(schema, value):
        return framed(registry.add(schema), avro_body(schema, value))

    schema_id = registry.add(ROW)
    keys = {
        "7": key({"type": "long"}, 7),
        "8": key(record_schema(id="int"), {"id": 8}),
        '{"shop":"é","n":9}': key(record_schema(shop="string", n="int"), {"shop": "é", "n": 9}),
        "raw": framed(registry.add('"bytes"'), b"raw"),
        "10": framed(registry.add("{}", "JSON"), b'{"id": 10}'),
        "00000000010000ff": (2**24 + 255).to_bytes(8),
        "00" + "ff" * 15: b"\0" + b"\xff" * 15,
    }
    rig.send([row(schema_id, each) for each in keys.values()])
    rig.serve()
    assert [each["id"] for each in rig.predictions()] == list(keys)


def test_a_key_that_the_model_does_not_read_costs_no_prediction(rig, registry):
    rig.send([row(registry.add(ROW), framed(98, b"\2k"))])
    assert rig.serve(input={"id": "id"})["examples"] == 1


def test_late_labels_and_tombstones_meet_their_examples_across_formats(rig, registry):
    text, note = registry.add('"string"'), registry.add(NOTE)
    label = record_schema(id="string", label="string")
    keys = [framed(text, avro_body("string", name)) for name in ("a", "bb")]
    rig.send([Outgoing(key, framed(note, avro_body(NOTE, {"text": "hi"}))) for key in keys])
    rig.send([Outgoing(keys[1], None)])
    assert rig.serve()["pending"] == 1
    body = avro_body(label, {"id": "a", "label": "x"})
    rig.send([Outgoing(None, framed(registry.add(label), body))], rig.names.labels[0])
    result = rig.serve()
    assert (result["learned"], result["pending"]) == (1, 0)


def test_debeziums_events_in_avro(rig, registry):
    price = {"type": "bytes", "logicalType": "decimal", "precision": 9, "scale": 2}
    value = record_schema("Value", id="int", price=price, label=["null", "string"])
    event = record_schema(before=["null", value], after=["null", "Value"], op="string")
    key = record_schema("Key", id="int")

    def change(op, number, label=None):
        state = {"id": number, "price": Decimal("12.50"), "label": label}
        body = avro_body(event, {"op": op, "before" if op == "d" else "after": state})
        key_body = avro_body(key, {"id": number})
        return Outgoing(framed(registry.add(key), key_body), framed(registry.add(event), body))

    rig.send([change("c", 1), change("c", 2), change("u", 1, "a"), change("d", 2)])
    result = rig.serve(input={"envelope": "debezium"}, output={"include": ["price"]})
    assert (result["rejected"], result["learned"], result["pending"]) == (0, 1, 0)
    assert [(each["id"], each["input"]) for each in rig.predictions()] == [
        (number, {"price": 12.5}) for number in "12"
    ]


def test_debeziums_events_in_avro_give_the_digest_of_those_in_json(rig, registry):
    value = record_schema(
        "Value", id="int", text="string", price="double", label=["null", "string"]
    )
    event = record_schema(before=["null", value], after=["null", "Value"], op="string")
    rows = [
        {"id": number, "text": each["text"], "price": number * 1.5, "label": each["label"]}
        for number, each in enumerate(tickets(40))
    ]
    events = [{"op": "c", "before": None, "after": each | {"label": None}} for each in rows]
    events += [{"op": "u", "before": None, "after": each} for each in rows]
    schema_id = registry.add(event)
    rig.send([Outgoing(None, framed(schema_id, avro_body(event, each))) for each in events])
    rig.configure(input={"envelope": "debezium", "id": "id"})
    result = rig.serve()
    assert (result["rejected"], result["examples"], result["learned"]) == (0, 40, 40)
    assert result["digest"] == digest_of_training(events, rig.config().model_settings)


def test_a_batch_ends_before_it_names_too_many_schemas(rig, registry, monkeypatch):
    monkeypatch.setattr(intake, "MAX_LOOKUPS_PER_BATCH", 4)
    rig.send([row(number) for number in range(1, 21)])
    assert rig.serve()["rejected"] == 20
    assert max(len(entry.schemas) for entry in rig.entries()) <= 4


def test_a_skipped_record_needs_no_schema(rig, registry):
    rig.send([row(1), record_of(tickets(1)[0])])
    registry.failure = AWAY
    assert rig.serve(skip=[intake.OffsetRange(rig.examples, 0, 1)])["examples"] == 1


def test_a_recorded_schema_that_is_gone_is_a_gap(rig, registry):
    rig.send([row(registry.add(ROW))])
    rig.serve()
    with closing(admin_for(rig.config().broker)) as admin:
        admin.delete_topic(rig.names.control)
    with pytest.raises(SnowstreamError, match="gone: schema 1"):
        rig.replay("again")
    assert rig.replay("again", allow_gaps=True)["rejected"] == 1


def test_confluents_deserializer_reads_avro_predictions(rig, registry):
    produce(rig, registry, "protobuf", FIRST)
    registry.failure = AWAY
    rig.configure(output={"include": ["amount", "customer.days", "absent"], "reasons": 2})
    service = rig.start(output={"format": "avro"})
    rig.turn_until(lambda: "registry" in (service.view.unready_because or ""), service, skip=0.3)
    registry.failure = None
    rig.clock.skipped += 1
    rig.settle(service)
    topic = rig.names.predictions
    assert f"{topic}-value" in registry.subjects
    got = deserialized(registry.url, topic, rig.records(topic))
    examples = rig.names.examples
    rig.configure(name="twin", topics={"examples": examples})
    rig.serve(disk="twin")
    expected = [{"omitted": None} | each for each in rig.predictions()]
    for reason in (reason for each in expected for reason in each["reasons"]):
        reason.setdefault("words", None)
        if isinstance(reason["value"], list):
            reason["value"] = json.dumps(reason["value"], ensure_ascii=False)
    assert got == expected
    assert got[-1]["reasons"] and got[-1]["input"]["amount"] == FIRST[-1]["amount"]
    assert len(got) == len(FIRST)


def test_a_subject_that_refuses_the_predictions_schema_stops_the_service(rig, registry):
    rig.send(tickets(1))
    registry.failure = (409, {"error_code": 409, "message": "incompatible with an earlier one"})
    with pytest.raises(UsageError, match=r"incompatible.*topics\.predictions"):
        rig.serve(output={"format": "avro"})


def test_a_saved_model_is_checked_against_decoded_messages(rig, registry):
    rig.send(map(plain_record, FIRST))
    rig.serve()
    source = rig.snapshots()[0].parent
    rig.configure(name="other")
    schema = record_schema(body="string")
    rig.send([Outgoing(None, framed(registry.add(schema), avro_body(schema, {"body": "hi"})))])
    with pytest.raises(UsageError, match="The topic has the fields body"):
        rig.replay("new", source=source, disk="other")
