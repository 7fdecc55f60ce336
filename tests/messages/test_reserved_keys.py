import math

import pytest
from pydantic import ValidationError

from snowstream.errors import Rejected
from snowstream.messages.reader import LabelReader, MessageReader, label_text
from snowstream.messages.settings import InputSettings, LabelSettings
from tests.messages.reading import read, read_both, rejection


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        (1, "1"),
        (1.0, "1"),
        ("1", "1"),
        (0, "0"),
        (-0.0, "0"),
        (-2.5, "-2.5"),
        (2**64 - 1, "18446744073709551615"),
        (-(2**63), "-9223372036854775808"),
        (1e20, "100000000000000000000"),
        (-1e308, "-1e+308"),
        (True, "true"),
        (False, "false"),
        ("null", "null"),
        ('a\0"\n\x1b', 'a\0"\n\x1b'),
        (None, None),
        ("", None),
        (math.nan, None),
    ],
)
def test_ids_and_labels_are_text(value, expected):
    message = read_both({"id": value, "label": value})
    assert (message.id, message.label, label_text(value)) == (expected,) * 3
    assert message.has_id == (expected is not None)
    assert message.feature_names() == {}


def test_a_slip_in_typing_makes_no_new_class_but_an_id_stays_as_it_came():
    message = read_both({"id": " cafe\u0301", "label": " cafe\u0301 "})
    assert (message.id, message.label) == (" cafe\u0301", "café")
    assert read_both({"label": " "}).label == " "


def test_half_a_surrogate_pair_comes_out_as_valid_text():
    message = read(rb'{"id":"a\ud83d","label":"\ude00\ud83d\ude00","\ud800":true}')
    assert (message.id, message.label) == ("a\ufffd", "\ufffd\U0001f600")
    assert message.feature_names() == {"\ufffd": ["=true"]}


def test_many_labels_keep_their_own_text():
    reader = MessageReader(InputSettings())
    assert all(reader.read(b'{"label":%d}' % n).label == str(n) for n in range(20_000))


def test_reserved_keys_can_be_moved_or_turned_off():
    fields = {"id": True, "meta": {"n": 7, "x": True}, "meta.y.z": "spam", "candidates": True}
    message = read_both(fields, id="meta.n", label="meta.y.z", candidates=None)
    assert (message.id, message.label, message.candidates) == ("7", "spam", None)
    assert sorted(message.feature_names()) == ["candidates", "id", "meta.x"]


def test_nothing_beneath_a_reserved_key_is_a_feature():
    assert read_both({"label": "a", "label.source": "agent"}).feature_names() == {}


@pytest.mark.parametrize(
    ("key", "expected"), [(b"t-1", "t-1"), (b"\xff\x00", "ff00"), (b"", None), (None, None)]
)
def test_the_id_can_be_the_records_key(key, expected):
    assert read(b"{}", key, id="$key").id == expected


def test_candidates_are_distinct_labels():
    assert read_both({"candidates": ["b", 1, 1.0, "1", None, "b"]}).candidates == ["b", "1"]
    assert read_both({"candidates": []}).candidates is None


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({"id": 1, "label": "a"}, True),
        ({"id": 1, "label": "a", "candidates": None}, True),
        ({"id": 1, "label": "a", "text": ""}, False),
        ({"id": 1, "label": "a", "ignored": 1}, False),
        ({"id": 1, "label": "a", "strengths": {}}, False),
        ({"id": 1}, False),
        ({"label": "a"}, False),
    ],
)
def test_a_bare_label_has_nothing_but_an_id_and_a_label(fields, expected):
    assert read_both(fields, fields={"ignored": "ignore"}).is_bare_label == expected


def test_a_bare_label_can_be_nested():
    assert read_both({"t": {"id": 1, "y": "a"}}, id="t.id", label="t.y").is_bare_label


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({"status": "closed", "n": {"ok": 1.0}}, "a"),
        ({"status": "solved", "n.ok": "1"}, "a"),
        ({"status": "open", "n.ok": 1}, None),
        ({"status": "closed"}, None),
        ({}, None),
    ],
)
def test_a_label_counts_only_where_label_when_holds(fields, expected):
    when = {"status": ["closed", "solved"], "n.ok": 1}
    message = read_both({"id": 1, "label": "a", **fields}, label_when=when, only=["text"])
    assert (message.label, message.is_bare_label) == (expected, False)


def test_a_reserved_key_may_repeat_only_its_value():
    assert read(b'{"label":1,"label":"1"}').label == "1"
    assert rejection(b'{"label":"a","label":"b"}').kind == "duplicate_key"


def test_revisions_differ_between_messages_and_readers():
    readers = [MessageReader(InputSettings()) for _ in range(2)]
    assert len({reader.read(b"{}").revision for reader in readers * 2}) == 4


def test_a_reader_forgets_the_message_before():
    reader = MessageReader(InputSettings(label_when={"done": True}))
    reader.read(b'{"id":1,"label":2,"done":true,"candidates":[2],"strengths":{"a":1}}')
    message = reader.read(b'{"label":2}')
    assert (message.id, message.label, message.candidates) == (None, None, None)
    assert message.contents() == []


def test_a_labels_topic_gives_an_id_and_a_label_and_nothing_else_matters():
    reader = LabelReader(LabelSettings(id="$key", label="outcome.queue"))
    value = b'{"outcome":{"queue":2.0},"label":[],"candidates":3,"strengths":4}'
    message = reader.read(value, b"t-1")
    assert (message.id, message.label) == ("t-1", "2")


@pytest.mark.parametrize(
    ("value", "kind"), [(b'{"label":1}', "missing_id"), (b'{"id":1,"label":""}', "missing_label")]
)
def test_a_late_label_needs_both(value, kind):
    with pytest.raises(Rejected) as caught:
        LabelReader(LabelSettings()).read(value)
    assert caught.value.kind == kind


@pytest.mark.parametrize("paths", [{"id": "label"}, {"id": "label.n"}, {"strengths": "$key"}])
def test_reserved_paths_that_cannot_work_are_refused(paths):
    with pytest.raises(ValidationError):
        InputSettings(**paths)
