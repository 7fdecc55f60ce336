"""The form in which an example waits for its label reads as the message itself did."""

import json
import random
from contextlib import suppress
from functools import partial

import msgpack
import pytest
from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st

from snowstream.errors import Rejected
from snowstream.messages.reader import MessageReader
from snowstream.messages.settings import InputSettings

KEYS = st.sampled_from(["a", "b", "a.b", "0", "e\u0301", "strengths", "candidates", "id", "label"])
SCALARS = (
    st.none()
    | st.booleans()
    | st.integers(-(2**63), 2**63)
    | st.floats()
    | st.text(max_size=5)
    | st.sampled_from(["e\u0301 x", "2026-03-01T10:00Z", "long " * 60, f"{0:032}", b"\xff\x00"])
    | st.sampled_from(["12.5", "1709211900", 1709211900, "&lt;/p&gt;</p>", "[1]</p>", '{"b": 1'])
)


def containers(inner):
    return st.lists(inner, max_size=4) | st.dictionaries(KEYS, inner, max_size=4)


VALUES = st.recursive(
    SCALARS | st.lists(st.floats(-1, 1), min_size=14, max_size=18) | st.just([*range(16)]),
    lambda inner: containers(inner) | containers(inner).map(partial(json.dumps, default=str)),
    max_leaves=12,
)
READINGS = [
    {},
    {"only": ["a.b", "b.0"]},
    {"fields": {"a": "ignore", "a.b": "text", "b.0": "ignore"}},
    {"fields": {"a": "number", "b": "category", "a.a": "vector"}},
    {"fields": {"a": "timestamp", "b.a": "ignore"}, "values": "literal"},
]


def seen(message):
    return message.contents(), message.feature_names(), message.candidates


@pytest.mark.parametrize("reading", READINGS)
@settings(
    derandomize=True, max_examples=200, deadline=None, suppress_health_check=[HealthCheck.too_slow]
)
@given(st.dictionaries(KEYS, VALUES, max_size=5), st.booleans())
@example({"b": [[0.5, 1.5], [7]]}, True)
def test_a_kept_example_has_the_features_of_its_message(reading, fields, as_json):
    reader = MessageReader(InputSettings(**reading))
    value = json.dumps(fields, default=str).encode() if as_json else msgpack.packb(fields)
    try:
        expected = seen(reader.read(value))
    except Rejected:
        return
    kept = reader.kept()
    assert seen(reader.read_kept(kept)) == expected
    assert reader.kept() == kept


@pytest.mark.parametrize("reading", [{"fields": {"p.pin": "ignore"}}, {"only": ["p.note"]}])
@pytest.mark.parametrize("wrap", [str, lambda text: [text], lambda text: json.dumps([text])])
def test_nothing_that_is_ignored_is_kept_of_json_in_a_string(reading, wrap):
    reader, payload = MessageReader(InputSettings(**reading)), '{"note": "hello", "pin": "secret"}'
    reader.read_fields({"p": wrap(payload)})
    assert b"hello" in reader.kept()
    assert b"secret" not in reader.kept()
    for broken in (payload[:-1], payload[:-1] + ",}"):
        assert reader.read_fields({"p": wrap(broken)}).feature_names() == {}
        assert b"secret" not in reader.kept()


def test_a_damaged_one_is_refused_or_harmless():
    reader, chance, refused = MessageReader(InputSettings()), random.Random(0), 0
    reader.read_fields({"t": "Größe " * 60, "m": {"n": [1, 2.5, {"x": True}]}, "candidates": ["a"]})
    kept = reader.kept()
    for _ in range(5000):
        at = chance.choice([chance.randrange(len(kept)), chance.randrange(-80, 12)])
        damaged = (
            kept[:at] + chance.randbytes(chance.randrange(3)) + kept[at:][chance.randrange(3) :]
        )
        refused += 1
        with suppress(Rejected):
            reader.read_kept(damaged).feature_names()
            refused -= 1
    assert 2000 < refused < 5000
