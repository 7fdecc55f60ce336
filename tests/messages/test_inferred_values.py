"""Values that hold something other than their type says, under `input.values`."""

import json
import random
from datetime import UTC, datetime

import pytest

from snowstream.checks.leaks import find_leaks
from snowstream.learner.hashing import feature_key
from snowstream.learner.inspection import explain
from snowstream.messages.limits import MAX_DEPTH, MAX_MESSAGE_BYTES, MAX_VALUES
from snowstream.messages.settings import InputSettings
from snowstream.model.feed import RowFeed
from snowstream.model.fold import Fold
from snowstream.model.settings import ModelSettings
from tests.messages.reading import as_json, names, read, read_both, rejection, seen

TIME = ["@Thursday", "@13h"]
BINS = names({"f": 12.5})["f"]


def added(value, **settings):
    """The features beyond those of the value's type, which must all stay."""
    literal = names({"f": value}, values="literal", **settings)["f"]
    inferred = names({"f": value}, **settings)
    assert list(inferred) == ["f"]
    assert inferred["f"][: len(literal)] == literal
    return inferred["f"][len(literal) :]


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        (404, ["=404"]),
        (-360000100007.0, ["=-360000100007"]),
        (2**63 - 1, [f"={2**63 - 1}"]),
        (255, []),
        (404.5, []),
        (1e300, []),
        (1709211900.25, TIME),
        (1709211900, ["=1709211900", *TIME]),
        (946684799.5, []),
        (4102444800.5, []),
        ("1709211900", TIME + names({"f": 1709211900}, values="literal")["f"]),
        (" 12.50 ", BINS),
        ("+.125e2", BINS),
        ("-.5", names({"f": -0.5})["f"]),
        (["12.5", "n/a"], BINS),
        *((text, []) for text in ["012", "12.5 kg", "1.2.3", "--1", "-", ".", "1" * 49, "1\0"]),
        ("12e34567", []),
        (["No signal", "Help", 7], ["no", "signal", "help"]),
        (["東京都"], ["東京", "京都"]),
        (["<p>No signal</p>"], ["no", "signal"]),
        (["a-b", "Größe"], []),
    ],
)
def test_a_value_that_may_be_two_things_is_read_both_ways(value, expected):
    assert added(value, text="words") == expected


@pytest.mark.parametrize("kind", ["text", "category", "number", "timestamp"])
def test_a_path_with_a_kind_has_one_reading(kind):
    for value in (1709211900, "1709211900"):
        assert added(value, fields={"f": kind}) == []


def test_epoch_times_agree_with_the_calendar_in_every_unit():
    for seconds in range(946_684_800, 4_102_444_800, 31_415_926):
        expected = datetime.fromtimestamp(seconds, UTC).strftime("@%A @%Hh").split()
        for unit in (1, 10**3, 10**6, 10**9):
            assert added(seconds * unit)[1:] == expected


def test_each_reading_is_a_field_whose_keys_follow_from_the_users_path():
    bins, code, time = read_both({"a": {"b": 1709211900}}).contents()
    assert bins["path"] == code["path"] == time["path"] == "a.b"
    assert code["keys"] == [feature_key("a.b", "=1709211900")]
    assert time["keys"] == [feature_key("a.b", token) for token in TIME]


def test_a_number_in_a_string_is_the_fields_number_only_when_alone():
    message = read_both({"a": "2.5", "b": ["2.5"], "c": [{"d": "1"}, {"d": "2"}]})
    assert [(x["path"], x["number"]) for x in message.contents() if x["number"]] == [("a", 2.5)]


def test_the_order_of_a_paths_values_changes_nothing():
    items = [{"v": value} for value in (404, "12.5", 1709211900, ["a b"], "x", 500, "7")]
    assert seen(read_both({"f": items})) == seen(read_both({"f": items[::-1]}))


@pytest.mark.parametrize(
    ("items", "length"),
    [
        ([-300, *range(1, 16)], 16),
        ([*range(240, 256)], 16),
        ([*range(15)], 0),
        ([*range(1000, 1016)], 0),
        ([0, 1] * 4097, 0),
    ],
)
def test_a_long_list_of_whole_numbers_is_also_a_vector(items, length):
    (field,) = read_both({"v": items}).contents()
    (literal,) = read_both({"v": items}, values="literal").contents()
    assert (len(field["vector"]), literal["vector"]) == (length, [])
    assert sorted(field["keys"]) == sorted(literal["keys"])


@pytest.mark.parametrize("is_ascii", [True, False])
@pytest.mark.parametrize(
    "value",
    [
        {"amount": 12.5, "e\u0301": {"note": 'Cafe\u0301 "x"\n', "none": None}},
        [0.5, 1.5],
        [{"a": True}, "loose", [3]],
        {"again": json.dumps({"and": json.dumps([0.25] * 16)})},
        {},
    ],
)
def test_json_in_a_string_reads_as_what_it_holds(value, is_ascii):
    text = f" {json.dumps(value, ensure_ascii=is_ascii)}\n"
    assert seen(read_both({"f": text, "g": [text]})) == seen(read_both({"f": value, "g": [value]}))


def test_settings_reach_into_json_in_a_string():
    payload = {"id": 7, "queue": "a", "zip": 90210, "pin": 1, "state": "done"}
    settings = {"id": "p.id", "label": "p.queue", "label_when": {"p.state": "done"}}
    kinds = {"p": "ignore", "p.zip": "category"}
    message = read_both({"p": json.dumps(payload)}, fields=kinds, **settings)
    assert (message.id, message.label) == ("7", "a")
    assert message.feature_names() == {"p.zip": ["=90210"]}
    assert read_both({"p": '{"id": 7, "queue": "a"}'}, id="p.id", label="p.queue").is_bare_label


def test_an_id_or_a_label_that_looks_like_json_stays_text():
    message = read_both({"id": '{"k": 1}', "label": "[1]"})
    assert (message.id, message.label) == ('{"k": 1}', "[1]")


@pytest.mark.parametrize(
    "text",
    ["[deleted]", "{", '{"a": 1} {"b": 2}', "[1\0]", "a < b", "<ann@x.org>", "<id>7</id> &amp;"],
)
def test_what_is_neither_json_nor_html_stays_text(text):
    assert added(text) == []


def test_literal_values_leave_strings_as_they_are():
    found = names({"j": '{"a":1}', "h": "<p>x</p>"}, values="literal")
    assert found == {"j": ["a", "1", '={"a":1}'], "h": ["p", "x", "=<p>x</p>"]}


def test_json_in_strings_shares_the_limits_of_its_message():
    def nested(depth):
        return {"f": ["[" * depth + "1" + "]" * depth]}

    assert names(nested(MAX_DEPTH - 2)) == {"f": ["=1"]}
    for depth in (MAX_DEPTH - 1, 100_000):
        assert rejection(nested(depth)).kind == "too_deep"
    assert names(nested(100_000), fields={"f": "ignore"}) == {}
    half = str([1] * (MAX_VALUES // 2))
    assert read(as_json({"a": half})).feature_names() == {"a": ["=1"]}
    assert rejection({"a": half, "b": half}).kind == "too_many_values"
    layers = "x" * (MAX_MESSAGE_BYTES - 1000)
    for _ in range(3):
        layers = json.dumps([layers])
    assert rejection({"f": layers}).kind == "too_large"


def test_damaged_json_in_a_string_is_never_a_reject():
    chance, text = random.Random(0), json.dumps({"a": [1, "é\n", {"b": json.dumps({"c": "\\"})}]})
    paths = set()
    for _ in range(2000):
        at = chance.randrange(len(text))
        paths.update(names({"f": text[:at] + chance.choice('{}[]"\\,\0é') + text[at + 1 :]}))
    assert {"f", "f.a.b", "f.a.b.c"} <= paths


@pytest.mark.parametrize(
    ("page", "text"),
    [
        ('<!DOCTYPE html><DIV style="color:red">No<BR>signal&nbsp;</DIV>', "No signal"),
        ("<b>F</b>ree &lt;/p&gt; cafe&#769; &#xD800;", "Free < /p> café \ufffd"),
        ("<style>p {x: y}</style><!-- <p>z</p> --><p>seen</p><script>a<b", "seen"),
        ('<a href="http://x.org/win">here</a>', "http://x.org/win here"),
        ("<p>1 < 2, says <ann@x.org></p>", "1 < 2, says <ann@x.org>"),
        ("<p></p>", ""),
    ],
)
def test_html_reads_as_its_visible_text(page, text):
    kind = {"fields": {"f": "text"}}
    assert names({"f": page}, **kind) == names({"f": text}, **kind)


@pytest.mark.parametrize("piece", ["<", "<a ", "<!--", "<style>", "<style></style ", "&#1", "<a"])
def test_unclosed_markup_is_read_in_one_pass(piece):
    """Were a pattern quadratic, this would take hours."""
    assert "seen" in read(as_json({"f": "seen</p>" + piece * 100_000})).feature_names()["f"]


def generated(shape):
    """Each example's label shows only in what `shape` makes of it."""
    chance = random.Random(0)
    labels = [chance.randrange(3) for _ in range(300)]
    return [as_json({"label": label, "f": shape(label, chance)}) for label in labels]


def folded(rows, values="inferred"):
    fold = Fold(ModelSettings(input={"values": values}))
    fold.apply(RowFeed(rows, list(range(len(rows))), "", [None] * len(rows)))
    return fold


def amount(label, chance):
    return round(100 * label + chance.uniform(1, 90), 2)


def code(label, chance):
    return 360000100000 + 7 * label


def text_in_list(label, chance):
    return [f"word{label} other{chance.randrange(10**6)}"]


def epoch_time(label, chance):
    return 86400_000 * chance.randrange(19000, 20000) + 8 * 3600_000 * label


@pytest.mark.parametrize(
    "shape",
    [
        code,
        epoch_time,
        text_in_list,
        lambda label, chance: [round(chance.gauss(400 * (i == label), 90)) for i in range(16)],
        lambda label, chance: {"g": str(amount(label, chance))},
        lambda label, chance: json.dumps({"g": amount(label, chance)}),
    ],
)
def test_what_a_value_holds_is_learned(shape):
    rows = generated(shape)
    inferred, literal = (
        folded(rows, values).scoreboard.tally().totals["mistakes"]
        for values in ("inferred", "literal")
    )
    assert inferred < 0.12 * len(rows)
    assert literal > 0.3 * len(rows)


def test_the_gate_chooses_among_readings_and_reports_name_the_users_path():
    rows = generated(epoch_time)
    fold = folded(rows)
    gates = [(gate.path, gate.is_open) for gate in fold.core.field_gates()]
    assert len(gates) == 3
    assert set(gates) == {("f", False), ("f", True)}
    parts = explain(fold.core, fold.reader.read(rows[0])).parts
    strongest = next(part for part in parts if part.status != "forest")
    assert (strongest.path, strongest.token) == ("f", "@08h")
    for shape in (code, text_in_list):
        assert [leak.path for leak in find_leaks(generated(shape), InputSettings())] == ["f"]
