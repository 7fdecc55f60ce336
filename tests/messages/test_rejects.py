import math

import msgpack
import pytest

from snowstream.learner.core import Core
from snowstream.learner.settings import NetworkSettings
from snowstream.messages import limits
from tests.messages.reading import as_json, read, rejection


def nested(depth):
    return {"a": nested(depth - 1)} if depth else 1


@pytest.mark.parametrize(
    ("value", "kind"),
    [
        (b"", "empty"),
        (b"12", "not_a_map"),
        (b"[{}]", "not_a_map"),
        (b"  ", "not_a_map"),
        (msgpack.packb("text"), "not_a_map"),
        (b'{"a": "cut', "bad_json"),
        (b'{"a": 1} x', "bad_json"),
        (b'{"a": 1}\0', "bad_json"),
        (b'{"a": 1,}', "bad_json"),
        (b'{"a": 01}', "bad_json"),
        (b'{"a": "\n"}', "bad_json"),
        (b'{"a": "\xff"}', "bad_utf8"),
        (b'{"a": "\xed\xa0\x80"}', "bad_utf8"),
        (b"\x81\xa1a\xa1\xff", "bad_utf8"),
        (b"\x81\xa1a", "bad_msgpack"),
        (b"\x80\x80", "bad_msgpack"),
        (b"\x81\xa1a\xc1", "bad_msgpack"),
        (b"\xdf\xff\xff\xff\xff", "bad_msgpack"),
        (msgpack.packb({(1, 2): 3}), "bad_key"),
        (b"\0\0\0\0\x07{}", "schema_registry"),
        ({"label": ["a"]}, "bad_label"),
        ({"label": {}}, "bad_label"),
        ({"label": math.inf}, "bad_label"),
        (msgpack.packb({"label": b"\xff"}), "bad_label"),
        ({"id": []}, "bad_id"),
        ({"candidates": "a"}, "bad_candidates"),
        ({"candidates": [["a"]]}, "bad_label"),
        ({"strengths": [1]}, "bad_strengths"),
        *[({"strengths": {"a": s}}, "bad_strengths") for s in ("1", True, math.nan, -1e308)],
        (b'{"strengths":{"a":%s}}' % (b"9" * 5000), "bad_strengths"),
        ({"v": "text"}, "bad_vector"),
        ({"v": [1, "a"]}, "bad_vector"),
    ],
    ids=lambda value: repr(value)[:40],
)
def test_an_unusable_message_is_rejected_by_kind(value, kind):
    assert rejection(value, fields={"v": "vector"}).kind == kind


def test_a_reason_says_where_and_what():
    assert "byte 6: expected ':', but got '1'" in str(rejection(b'{"a" 1}'))
    assert "Schema Registry framing (schema 7)" in str(rejection(b"\0\0\0\0\x07{}"))


@pytest.mark.parametrize("encode", [as_json, msgpack.packb])
@pytest.mark.parametrize(
    ("make", "limit", "kind"),
    [
        (nested, limits.MAX_DEPTH, "too_deep"),
        (lambda n: {"a": [None] * (n - 3)}, limits.MAX_VALUES, "too_many_values"),
        (lambda n: {"a": {"b" * (n - 2): 1}}, limits.MAX_PATH_BYTES, "path_too_long"),
        (lambda n: dict.fromkeys(map(str, range(n)), True), limits.MAX_FIELDS, "too_many_fields"),
        (lambda n: {"a": list(range(n))}, limits.MAX_FEATURES, "too_many_features"),
        (lambda n: {"a": [0.5] * n}, limits.MAX_VECTOR_LENGTH, "bad_vector"),
        (lambda n: {"label": "a" * n}, limits.MAX_LABEL_BYTES, "bad_label"),
        (lambda n: {"id": "a" * n}, limits.MAX_ID_BYTES, "bad_id"),
        (lambda n: {"candidates": list(range(n))}, limits.MAX_CANDIDATES, "bad_candidates"),
        (lambda n: {"strengths": {"a": -n}}, limits.MAX_STRENGTH, "bad_strengths"),
    ],
)
def test_each_limit_is_exact(make, limit, kind, encode):
    read(encode(make(limit)))
    error = rejection(encode(make(limit + 1)))
    assert error.kind == kind
    assert len(str(error)) < 300


def test_the_size_limit_is_exact():
    value = as_json({"a": "b " * 2_000_000}).ljust(limits.MAX_MESSAGE_BYTES)
    assert read(value).feature_names() == {"a": ["b", '"b b"', '"(start) b"', "b(2nd)"]}
    assert rejection(value + b" ").kind == "too_large"


@pytest.mark.parametrize(
    "value", [b'{"a":' + b"[" * 1_000_000, b"\x81\xa1a" + b"\x91" * 1_000_000], ids=len
)
def test_deep_nesting_never_reaches_the_stack(value):
    assert rejection(value).kind == "too_deep"


def test_a_long_run_of_accents_is_read():
    (token,) = read(as_json({"a": "e" + "\u0301\u0316" * 200_000})).feature_names()["a"]
    assert token.startswith("é")


def test_messagepack_bytes_extensions_and_integer_keys_are_used():
    fields = {"id": b"\xff\x01", 7: b"Text", "image": b"\x89PNG", "x": msgpack.ExtType(3, b"a")}
    message = read(msgpack.packb(fields))
    assert (message.id, message.feature_names()) == ("ff01", {"7": ["text", "=text"]})


def test_extreme_numbers_leave_learning_finite():
    numbers = [b"NaN", b"Infinity", b"-Infinity", b"1e308", b"5e-324", b"-0.0", b"9" * 5000]
    values = [b'{"a":%s,"v":[%s0.5]}' % (n, (n + b",") * 15) for n in numbers]
    values += [b'{"strengths":{"a":%s}}' % n for n in (b"5e-324", b"-0.0", b"1e9", b"-1e9")]
    core = Core(NetworkSettings())
    for step, value in enumerate(values * 3):
        core.learn(read(value), str(step % 2))
        assert 0 < core.predict(read(value)).confidence <= 1
    for _ in range(50):
        core.learn(read(b'{"text":"yes"}'), "1")
        core.learn(read(b'{"text":"no"}'), "0")
    assert core.labels[core.predict(read(b'{"text":"yes"}')).best] == "1"
    assert core.labels[core.predict(read(b'{"text":"no"}')).best] == "0"
