import hashlib
import math
import sys
from datetime import UTC, date, datetime, timedelta, timezone

import msgpack
import pytest

from snowstream.learner.hashing import STRENGTHS_PATH, feature_key
from snowstream.messages.characters import character_kind, folded, plain_character
from snowstream.messages.limits import MAX_TOKEN_BYTES
from tests.messages.reading import as_json, names, read, read_both, seen

TWELVE_AND_A_HALF = ["[8, 16)", "[12, 16)", "[12, 14)", "[12, 13)"]


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        ("Win a PRIZE, win!", ["win", "a", "prize", "=win a prize, win!"]),
        (" Private\n", ["private", "=private"]),
        ("x" * 32, ["x" * 32, "=" + "x" * 32]),
        ("x" * 33, ["x" * 33]),
        ("é" * 32, ["é" * 32, "=" + "é" * 32]),
        ("Straße ΟΔΟΣ", ["strasse", "οδοσ", "=strasse οδοσ"]),
        ("cafe\u0301\u00a0\uff21", ["café", "a", "=café a"]),
        ("a_b-c", ["a_b", "c", "=a_b-c"]),
        ("東京都 に", ["東京", "京都", "に", "=東京都 に"]),
        ("ab東京cd", ["ab", "東京", "cd", "=ab東京cd"]),
        ("हिन्दी 한국어", ["हिन्दी", "한국어", "=हिन्दी 한국어"]),
        ("ok\U0001f600\ufe0fgo", ["ok", "go", "=ok\U0001f600\ufe0fgo"]),
        ("2024-02-29T13:05:00Z", ["@Thursday", "@13h"]),
        ("2024-02-29 13:05:00.123456", ["@Thursday", "@13h"]),
        ("2024-03-01T01:00+05:30", ["@Thursday", "@19h"]),
        ("2024-02-29", ["@Thursday"]),
        ("2024-13-01", ["2024", "13", "01", "=2024-13-01"]),
        ("2024-02-29 party", ["2024", "02", "29", "party", "=2024-02-29 party"]),
        (True, ["=true"]),
        (12.5, TWELVE_AND_A_HALF),
        (-3, ["(-4, -2]", "(-4, -3]", "(-3.5, -3]", "(-3.25, -3]"]),
        (
            ["UK", "two words", 3, 3.0, 1.5, False, None],
            ["=UK", "=two words", "=3", "=1.5", "=false", "uk", "two", "words"],
        ),
        ([1, 2.0, 1], ["=1", "=2"]),
    ],
)
def test_a_value_gives_its_features(value, expected):
    assert names({"f": value}, text="words") == {"f": expected}


@pytest.mark.parametrize(
    "value", [None, math.nan, "", "  ", [], {}, "123E4567-e89b-12d3-a456-426614174000"]
)
def test_a_value_that_says_nothing_gives_no_field(value):
    assert names({"f": value}) == {}


def test_timestamps_agree_with_the_calendar():
    for step in range(500):
        zone = timezone(timedelta(minutes=step * 45 % 1440 - 720))
        moment = datetime(1600, 1, 1, tzinfo=zone) + timedelta(hours=step * 14_003)
        expected = moment.astimezone(UTC).strftime("@%A @%Hh").split()
        assert names({"f": moment.isoformat()}) == {"f": expected}


def test_a_messagepack_timestamp_is_read_as_its_iso_text():
    moment = datetime(2024, 2, 29, 13, tzinfo=UTC)
    packed = msgpack.packb({"f": moment}, datetime=True)
    assert read(packed).feature_names() == {"f": ["@Thursday", "@13h"]}
    assert names({"f": date(1, 1, 1).isoformat()}) == {"f": ["@Monday"]}


def test_maps_give_dotted_paths_also_inside_lists():
    fields = {"a": {"b": True}, "items": [{"sku": ["x"]}, {"sku": ["x"]}, "loose"]}
    assert names(fields) == {"a.b": ["=true"], "items.sku": ["=x"], "items": ["=loose"]}


def test_a_short_list_of_fractions_is_read_by_position():
    assert names({"p": [12.5, None, 12.5]}) == {"p.0": TWELVE_AND_A_HALF, "p.2": TWELVE_AND_A_HALF}
    assert len(names({"p": [0.5] * 15})) == 15


@pytest.mark.parametrize("scale", [0.1, 1e-300])
def test_a_long_list_of_fractions_is_a_unit_vector(scale):
    (field,) = read_both({"v": [3 * scale, -4 * scale, math.nan, math.inf] + [0] * 12}).contents()
    assert field["keys"] == []
    assert field["vector"] == pytest.approx([0.6, -0.8] + [0] * 14)


def test_vectors_under_one_path_give_their_mean_direction():
    (field,) = read_both({"v": [[1e300, 0], [0, 0.1]]}, fields={"v": "vector"}).contents()
    assert field["vector"] == pytest.approx([0.5**0.5] * 2)


def test_a_field_has_a_number_only_when_it_holds_one_finite_number():
    message = read_both({"a": 2.5, "b": math.inf, "c": [{"d": 1}, {"d": 2}], "e": "3 kg"})
    numbers = {field["path"]: field["number"] for field in message.contents()}
    assert numbers == {"a": 2.5, "b": None, "c.d": None, "e": None}


@pytest.mark.parametrize(
    ("kind", "value", "expected"),
    [
        ("text", "2024-02-29", {"f": ["2024", "02", "29"]}),
        ("text", ["Two words", 7], {"f": ["two", "words", "7"]}),
        ("category", "New York", {"f": ["=New York"]}),
        ("category", 90210.0, {"f": ["=90210"]}),
        ("category", [0.5, 1.5], {"f": ["=0.5", "=1.5"]}),
        ("category", {"g": 3}, {"f.g": ["=3"]}),
        ("number", " 12.50", {"f": TWELVE_AND_A_HALF}),
        ("number", "n/a", {"f": ["=n/a"]}),
        ("number", [12], {"f.0": TWELVE_AND_A_HALF}),
        ("vector", [1, 2], {"f": []}),
        ("timestamp", "2024-02-29T13:05Z", {"f": ["@Thursday", "@13h"]}),
        ("timestamp", [86_400_000, " -100000"], {"f": ["@Wednesday", "@00h", "@Tuesday", "@20h"]}),
        ("timestamp", 19_782, {"f": ["@Thursday"]}),
        ("timestamp", -2, {"f": ["@Tuesday"]}),
        ("timestamp", ["never", 1e300, True], {"f": ["=never", "=1e+300", "=true"]}),
        ("ignore", {"g": "x"}, {}),
    ],
)
def test_fields_can_be_read_another_way(kind, value, expected):
    assert names({"f": value}, fields={"f": kind}, text="words") == expected


def test_typographic_punctuation_and_wide_letters_read_as_plain_ones():
    typeset = "Can\u2019t \u2013 \u201c\uff30\uff41\uff59\u201d"
    assert names({"f": typeset}) == names({"f": 'Can\'t - "Pay"'})


def test_only_keeps_paths_and_what_is_beneath_them():
    fields = {"label": "x", "a": {"b": True, "c": True}, "ab": True, "d": {"e": True}, "d.f": True}
    message = read_both(fields, only=["a.b", "d"])
    assert sorted(message.feature_names()) == ["a.b", "d.e", "d.f"]
    assert message.label == "x"


def test_the_nearest_setting_wins():
    fields = {"a": {"b": 1, "c": 1}, "a.d": 1}
    assert names(fields, fields={"a": "ignore", "a.b": "category"}) == {"a.b": ["=1"]}


def test_strengths_have_a_namespace_of_their_own():
    message = read_both({"s": {"34": 0.5, "gone": None}, "strengths": [34]}, strengths="s")
    strengths, field = message.contents()
    assert (strengths["path"], strengths["strengths"]) == (STRENGTHS_PATH, [0.5])
    assert strengths["keys"] == [feature_key(STRENGTHS_PATH, "34")]
    assert field["keys"] == [feature_key("strengths", "=34")] != strengths["keys"]


def test_a_key_follows_from_the_stored_token_of_any_length():
    words = [letter * length for length in range(1, 200) for letter in "aé"]
    message = read_both({"f": " ".join(words)}, text="words")
    tokens = message.feature_names()["f"]
    assert len(tokens) == len(words)
    assert max(len(token.encode()) for token in tokens) == MAX_TOKEN_BYTES
    assert message.contents()[0]["keys"] == [feature_key("f", token) for token in tokens]


@pytest.mark.parametrize(
    ("one", "other"),
    [
        (b'{"a":"x y","a":"z"}', b'{"a":"z","a":"x y"}'),
        (b'{"a":1,"a":2}', b'{"a":2,"a":1}'),
        (b'{"a":{"b":"x"},"a.b":"y"}', b'{"a.b":"x","a":{"b":"y"}}'),
        (b'{"strengths":{"a":1,"b":3,"a":2}}', b'{"strengths.b":3,"strengths":{"a":2}}'),
        (b'{"a":1,"b":[2,"x"]}', b'{"a":1.0,"b":[20e-1,"x"]}'),
        (b'{"a":0,"b":[0,"x"],"strengths":{"c":0}}', b'{"a":-0.0,"b":[-0,"x"],"strengths.c":-0.0}'),
    ],
)
def test_spelling_and_order_change_nothing(one, other):
    assert seen(read(one)) == seen(read(other))


def test_single_precision_messagepack_reads_as_json_does():
    fields = {
        "label": 0.1,
        "a": 0.1,
        "b": 0.99999999,
        "c": [0.1, "x"],
        "v": [0.1 * n for n in range(20)],
        "strengths": {"d": 0.61},
    }
    assert seen(read(msgpack.packb(fields, use_single_float=True))) == seen(read(as_json(fields)))


def test_keys_are_pinned():
    """Snapshots store these keys."""
    assert feature_key("text", "prize") == 0x68C0CA7C610FF6AA
    assert feature_key("a.long.path.of.several.blocks", "=" + "é" * 20) == 0x2461CD4F633A45CF


def test_characters_are_pinned_and_fit_their_room():
    """Fails under a Python whose Unicode tables would change a model's features."""
    words, rich = hashlib.sha256(), hashlib.sha256()
    for code in [*range(0x80, 0xD800), *range(0xE000, 0x20100), sys.maxunicode]:
        fold = folded(code).encode()
        assert len(fold) <= min(6, 3 * len(chr(code).encode()))
        plain = plain_character(code)
        assert plain == chr(code) or len(plain.encode()) <= min(3, len(chr(code).encode()))
        # Words take a space and a sign alike, for a separator.
        words.update(bytes([max(1, character_kind(code) - 1)]) + fold)
        rich.update(bytes([character_kind(code)]) + plain.encode())
    assert words.hexdigest()[:16] == "586177ca6b4372d3"
    assert rich.hexdigest()[:16] == "db351d74f84457ad"
