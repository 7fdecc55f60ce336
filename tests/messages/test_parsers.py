"""The parsers beside the json and msgpack libraries, on seeded random input.

FUZZ_ROUNDS=100 runs a hundred times as much of it.
"""

import json
import math
import os
import random
import re
import struct

import msgpack
import pytest

from snowstream.errors import Rejected
from snowstream.messages.display import json_line
from snowstream.messages.reader import MessageReader
from snowstream.messages.settings import InputSettings
from tests.messages.reading import as_json, seen

ROUNDS = int(os.environ.get("FUZZ_ROUNDS", "1"))
KEYS = ["id", "label", "candidates", "strengths", "a", "b", "a.b", "a.0", "c", "é", "", "."]
PIECES = [*'aZ_0 .-"\\/\n\0\x7féßΐ東京ก\u0301\u1100\u1161\U00020000\U0001f600', "word", "x" * 70]
TEXTS = ["2024-02-29T13:05:00.5+01:00", "123e4567-e89b-12d3-a456-426614174000", "12.5"]
SETTINGS = [
    InputSettings(),
    InputSettings(id="a.b", label=None, strengths="c", candidates=None, label_when={"b": True}),
    InputSettings(only=["a", "c"], fields={"a": "number", "a.b": "text", "c": "vector"}),
    InputSettings(fields={"a": "ignore", "a.b": "category", "b": "text"}),
]


def random_number(rng):
    return rng.choice([
        rng.randint(-40, 140),
        rng.getrandbits(rng.randint(1, 64)),
        -rng.getrandbits(rng.randint(1, 63)),
        rng.gauss(0, 1),
        struct.unpack("d", rng.randbytes(8))[0],
        rng.choice([math.nan, math.inf, -math.inf, 0.0, -0.0, 5e-324, 1.7976931348623157e308]),
    ])  # fmt: skip


def random_value(rng, depth):
    match rng.randrange(8 if depth else 5):
        case 0:
            return rng.choice([None, True, False, *TEXTS])
        case 1 | 2:
            return random_number(rng)
        case 3 | 4:
            return "".join(rng.choices(PIECES, k=rng.choice([0, 1, 3, 9, 40])))
        case 5:
            return [random_number(rng) for _ in range(rng.choice([2, 17]))]
        case 6:
            return [random_value(rng, depth - 1) for _ in range(rng.randrange(4))]
        case _:
            return random_map(rng, depth - 1)


def random_map(rng, depth=3):
    keys = KEYS if rng.random() < 0.3 else KEYS[4:]
    return {key: random_value(rng, depth) for key in rng.sample(keys, rng.randrange(5))}


def shuffled(value, rng):
    if isinstance(value, dict):
        return {key: shuffled(value[key], rng) for key in rng.sample(list(value), len(value))}
    return [shuffled(item, rng) for item in value] if isinstance(value, list) else value


def damaged(value, rng):
    data = bytearray(value)
    for _ in range(rng.randint(1, 2)):
        at = rng.randrange(len(data) + 1)
        byte = rng.choice([rng.randrange(256), rng.choice(b'{}[]",:\\u-+.eE019 \t')])
        data[at : at + rng.choice([0, 1, 1, 2, 1000])] = rng.choice([b"", bytes([byte])])
    return bytes(data)


def outcome(reader, value):
    """What was read, or else the kind of the rejection."""
    try:
        return seen(reader.read(value))
    except Rejected as error:
        str(error).encode()
        return error.kind


def is_alike(one, other):
    # Of two faults in one message, either may be met first.
    return one == other or (isinstance(one, str) and isinstance(other, str))


@pytest.mark.parametrize("settings", SETTINGS)
def test_encoding_and_key_order_change_nothing(settings):
    rng, reader, accepted = random.Random(1), MessageReader(settings), 0
    for _ in range(1000 * ROUNDS):
        fields = random_map(rng)
        expected = outcome(reader, as_json(fields))
        accepted += not isinstance(expected, str)
        spaced = json.dumps(shuffled(fields, rng), ensure_ascii=False, indent="\t").encode()
        assert is_alike(outcome(reader, spaced), expected), fields
        assert is_alike(outcome(reader, msgpack.packb(shuffled(fields, rng))), expected), fields
    assert accepted > 500


class Pairs(list):
    """A map as a library parsed it, repeated keys and all."""


def to_json(value):
    if isinstance(value, Pairs):
        return "{" + ",".join(f"{json.dumps(key)}:{to_json(item)}" for key, item in value) + "}"
    return f"[{','.join(map(to_json, value))}]" if isinstance(value, list) else json.dumps(value)


def test_damaged_json_is_read_exactly_when_the_json_library_reads_it():
    rng, reader = random.Random(2), MessageReader(InputSettings())
    for _ in range(10_000 * ROUNDS):
        value = damaged(json.dumps(random_map(rng), ensure_ascii=rng.random() < 0.5).encode(), rng)
        try:
            parsed = json.loads(value.decode(), object_pairs_hook=Pairs)
        except ValueError:
            parsed = None
        if isinstance(parsed, Pairs):
            assert outcome(reader, value) == outcome(reader, to_json(parsed).encode()), value
            assert outcome(reader, value) not in ("bad_json", "bad_utf8"), value
        elif not value.startswith(tuple(bytes([tag]) for tag in [*range(0x80, 0x90), 0xDE, 0xDF])):
            assert isinstance(outcome(reader, value), str), value


def test_damaged_messagepack_is_read_exactly_when_the_msgpack_library_reads_it():
    rng, reader = random.Random(3), MessageReader(InputSettings())
    for _ in range(10_000 * ROUNDS):
        value = damaged(msgpack.packb(random_map(rng)), rng)
        ours = outcome(reader, value)
        json.loads(json_line(value))
        try:
            parsed = msgpack.unpackb(value, object_pairs_hook=Pairs, strict_map_key=False)
        except ValueError as error:
            # The library also looks inside extensions, where we only skip them.
            is_extension = re.search("timestamp|code must be|nanoseconds", str(error), re.I)
            assert isinstance(ours, str) or is_extension or value.lstrip()[:1] == b"{", value
            continue
        assert ours not in ("bad_msgpack", "bad_utf8"), value
        if isinstance(parsed, Pairs) and has_json_form(parsed):
            assert ours == outcome(reader, to_json(parsed).encode()), value


def has_json_form(value):
    if isinstance(value, Pairs):
        return all(isinstance(key, str) and has_json_form(item) for key, item in value)
    if isinstance(value, list):
        return all(map(has_json_form, value))
    return value is None or isinstance(value, str | int | float)


def test_json_numbers_are_correctly_rounded():
    rng, reader = random.Random(4), MessageReader(InputSettings())
    texts = ["9007199254740993.0", "9007199254740993.001", "0.1e1", "0e999999999999999999999"]
    texts += ["0." + "0" * 400 + "1e401", "18446744073709551616.0", "2.2250738585072011e-308"]
    for _ in range(20_000 * ROUNDS):
        digits = str(rng.getrandbits(rng.randint(1, 75)))
        point = rng.randint(1, len(digits))
        exponent = rng.choice(["", "", f"e{rng.randint(-40, 40)}", f"E-{rng.randint(0, 330)}"])
        texts.append(f"{rng.choice(['', '-'])}{digits[:point]}.{digits[point:] or 0}{exponent}")
    for text in texts:
        # An id shows a number's every bit.
        expected = reader.read(msgpack.packb({"id": float(text)})).id
        assert reader.read(b'{"id":%s}' % text.encode()).id == expected, text


def test_ascii_words_are_those_of_a_regular_expression():
    rng, reader = random.Random(5), MessageReader(InputSettings(fields={"f": "text"}, text="words"))
    pieces = [*map(chr, range(128)), *["abc", "Zz" * 5] * 30]
    for _ in range(2000 * ROUNDS):
        text = "".join(rng.choices(pieces, k=rng.randrange(60))) + rng.choice(["", "é"])
        words = list(dict.fromkeys(re.findall(r"\w+", text.lower())))
        if all(len(word) < 128 for word in words):
            assert reader.read(as_json({"f": text})).feature_names().get("f", []) == words
