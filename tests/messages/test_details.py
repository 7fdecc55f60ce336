"""`output.include` and `output.reasons`, as the fold writes them."""

import json
import math
import random

import msgpack
import pytest
from pydantic import ValidationError

from snowstream.config import Config
from snowstream.messages.writer import PredictionWriter
from snowstream.model.answers import Answers
from snowstream.model.feed import RowFeed
from snowstream.model.fold import Fold
from tests.messages.reading import as_json


def payments(count):
    """A large amount or the word "gift" makes a fraud, and the shop says nothing."""
    chance = random.Random(0)
    for _ in range(count):
        amount, word = chance.choice([5, 9, 12, 20, 900]), chance.choice([*"abcdefg", "gift"])
        label = "fraud" if amount == 900 or word == "gift" else "ok"
        fields = {"order": {"amount": amount}, "note": f"for {word} now", "label": label}
        yield as_json(fields | {"shop": chance.choice("xyz")})


def answered(values, max_bytes=10**6, input=None, **output):
    config = Config.model_validate({"input": input or {}, "output": output})
    fold = Fold(config.model_settings)
    fold.set_rules(config.output, {})
    answers = Answers(PredictionWriter(config.output, "main", max_bytes))
    fold.apply(RowFeed(values, range(len(values)), ""), answers)
    return fold, answers.predictions


def last_answer(fields, after=(), **settings):
    """All four pairs of encodings must agree."""
    found = [
        decode(answered([*after, encode(fields)], format=name, **settings)[1][-1])
        for encode in (as_json, msgpack.packb)
        for name, decode in (("json", json.loads), ("msgpack", msgpack.unpackb))
    ]
    assert found == found[:1] * 4
    return found[0]


def test_included_values_are_copied_as_they_came():
    fields = {
        "text": 'cafe\u0301 "\n\x1b',
        "user": {"tier": 2, "tags": ["a", None, {"b": True}], "big": 2**63 + 1},
        "geo.lat": 0.1,
        "geo.lon": -3.0,
        "items": [{"sku": "x"}, {"other": 1}],
        "payload": '{"amount": 12.5}',
        "nan": math.nan,
    }
    expected = {
        "text": fields["text"],
        "user": fields["user"],
        "user.tier": 2,
        "geo.lat": 0.1,
        "geo": {"lat": 0.1, "lon": -3.0},
        "items.sku": ["x"],
        "payload": '{"amount": 12.5}',
        "payload.amount": 12.5,
        "nan": None,
        "use": None,
        "text.beneath": None,
    }
    written = last_answer(fields, include=list(expected), input={"fields": {"user": "ignore"}})
    assert written["input"] == expected
    assert "reasons" not in written


def test_what_an_encoding_cannot_hold_is_text():
    values = [b'{"a": %b}' % (b"9" * 5000), msgpack.packb({"a": b"\xff\x00"})]
    _, written = answered(values, include=["a"], format="msgpack")
    assert [msgpack.unpackb(each)["input"]["a"] for each in written] == ["9" * 5000, "ff00"]


def test_the_key_cannot_be_included():
    with pytest.raises(ValidationError, match="key already"):
        answered([], include=["$key"])


def test_reasons_name_the_field_that_made_the_label_with_its_value():
    lessons = list(payments(600))
    large = last_answer({"order": {"amount": 900}, "note": "for a now"}, lessons, reasons=1)
    [reason] = large["reasons"]
    assert (large["prediction"], reason["field"], reason["value"]) == ("fraud", "order.amount", 900)
    gift = last_answer({"order": {"amount": 5}, "note": "For GIFT now"}, lessons, reasons=5)
    first, second = gift["reasons"]
    assert (first["field"], first["value"], first["words"][0]) == ("note", "For GIFT now", "GIFT")
    assert first["weight"] > 0 > second["weight"]


def test_reasons_are_for_the_label_that_a_threshold_chose():
    fields, lessons = {"order": {"amount": 5}}, list(payments(100))
    plain = last_answer(fields, lessons, reasons=1)
    chosen = last_answer(fields, lessons, reasons=1, thresholds={"fraud": 1e-9})
    assert (plain["prediction"], chosen["prediction"]) == ("ok", "fraud")
    assert chosen["reasons"][0]["weight"] == -plain["reasons"][0]["weight"] < 0


@pytest.mark.parametrize(
    ("fields", "name", "value"),
    [
        (lambda sign: {"s": {"risk": sign * 2.5}}, "s.risk", 2.5),
        (lambda sign: {"a": [{"b": f"x{sign}"}, {"b": "y"}]}, "a.b", ["x1", "y"]),
        (lambda sign: {"v": [sign / 2] * 20}, "v", [0.5] * 10 + ["…"]),
        (lambda sign: {"t": f"w{sign} " * 100}, "t", ("w1 " * 100)[:200] + "…"),
    ],
)
def test_each_kind_of_field_can_be_a_reason(fields, name, value):
    lessons = [as_json(fields(sign) | {"label": sign}) for sign in [1, -1] * 100]
    [reason] = last_answer(fields(1), lessons, reasons=3, input={"strengths": "s"})["reasons"]
    assert (reason["field"], reason["value"], reason["weight"] > 0) == (name, value, True)


def test_without_a_prediction_there_are_no_reasons():
    assert last_answer({"note": "gift"}, list(payments(1)), reasons=2)["reasons"] == []


def test_details_change_nothing_else():
    values = list(payments(300))
    plain_fold, plain = answered(values)
    fold, detailed = answered(values, include=["note"], reasons=3)
    assert (fold.core.digest(), fold.dump()) == (plain_fold.core.digest(), plain_fold.dump())
    for short, long in zip(map(json.loads, plain), map(json.loads, detailed), strict=True):
        assert long == short | {"input": long["input"], "reasons": long["reasons"]}


@pytest.mark.parametrize(("name", "decode"), [("json", json.loads), ("msgpack", msgpack.unpackb)])
def test_the_largest_details_give_way_until_the_prediction_fits(name, decode):
    values = [
        *payments(30),
        as_json({"note": "gift " + "\1" * 900, "shop": "x", "more": "m" * 300}),
    ]
    settings = {"include": ["shop", "note", "more"], "format": name}
    [*_, fitted] = answered(values, 700, **settings)[1]
    assert decode(fitted)["input"] == {"shop": "x", "note": None, "more": "m" * 300}
    assert decode(fitted)["omitted"] == ["input.note"]
    bare = len(answered(values, format=name)[1][-1])
    for limit in range(bare, 1500, 37):
        assert len(answered(values, limit, reasons=2, **settings)[1][-1]) <= limit
