"""What is read of a message in an envelope."""

import json
import random
from contextlib import suppress

import msgpack
import pytest

from snowstream.errors import Rejected
from snowstream.messages.reader import MessageReader
from snowstream.messages.settings import InputSettings
from tests.envelopes.events import TICKETS, decimal, event, recorded, wrapped
from tests.messages.reading import as_json, read, rejection, seen

# As it was inserted into PostgreSQL.
FIRST_ROW = {
    "ticket_id": 1,
    "body": "wifi is slow",
    "amount": 1234.56,
    "rate": 0.125,
    "fees": [1.5, -20.0],
    "due": "2024-02-29",
    "opened": "2024-02-29T13:05:00.250000",
    "paid": "2024-03-01T08:00:00.000000Z",
    "slot": "12:34:56",
    "status": "solved",
    "team": "network",
}
NUMERIC_TIMES = {"due": 19782, "opened": 1709211900250000, "slot": 45296000000}


def values_of(value, *paths, envelope="debezium"):
    reader = MessageReader(InputSettings(envelope=envelope))
    reader.read(value if isinstance(value, bytes) else as_json(value))
    return list(reader.values_at(paths).values())


@pytest.mark.parametrize("encode", [as_json, msgpack.packb])
@pytest.mark.parametrize(
    ("name", "envelope", "differences"),
    [
        ("schemas", "debezium", {}),
        ("doubles", "debezium", NUMERIC_TIMES),
        ("bare", "debezium", NUMERIC_TIMES | {"amount": "AeJA", "fees": ["Dw==", "/zg="]}),
        ("flattened", "connect", {"opened": FIRST_ROW["opened"] + "Z", "__deleted": "false"}),
    ],
)
def test_what_debezium_wrote_reads_as_the_row_does(name, envelope, differences, encode):
    row, value = FIRST_ROW | differences, encode(json.loads(recorded(name)[0].value))
    reader = MessageReader(InputSettings(envelope=envelope, **TICKETS))
    expected = seen(read(as_json(row), **TICKETS))
    assert seen(reader.read(value)) == expected
    assert reader.values_at(list(row)) == row
    assert reader.read_kept(reader.kept()).contents() == expected[-1]
    assert seen(reader.read(as_json(row))) == expected


def test_a_value_that_an_update_left_alone_is_missing():
    [update] = [each.value for each in recorded("bare") if b"unavailable" in (each.value or b"")]
    assert values_of(update, "body", "status") == [None, "open"]


@pytest.mark.parametrize("unscaled", [125, 300, -200, 0x41414141, 0])
def test_a_decimal_may_come_as_bytes(unscaled):
    """So they do from Avro, and they may happen to be UTF-8, or even base64."""
    raw = unscaled.to_bytes((unscaled.bit_length() + 8) // 8, signed=True)
    in_event = msgpack.packb(event("c", {"a": {"scale": 2, "value": raw}}))
    in_wrapper = msgpack.packb(wrapped({"a": raw}, a=decimal(2)))
    assert values_of(in_event, "a") == values_of(in_wrapper, "a") == [unscaled / 100]


@pytest.mark.parametrize(
    ("schema", "value", "expected"),
    [
        (decimal(0), "ASNFZ4mrze8=", 0x0123456789ABCDEF),
        (decimal(2), 12.5, 12.5),
        (decimal(2), None, None),
        ({"name": "io.debezium.time.Timestamp"}, -1000, "1969-12-31T23:59:59"),
        ({"name": "io.debezium.time.NanoTimestamp"}, 10**18, "2001-09-09T01:46:40"),
        ({"name": "io.debezium.time.MicroTimestamp"}, 9223372036825200000, None),
        ({"type": "map", "values": decimal(0)}, {"k": "Bw=="}, {"k": 7}),
        ({"fields": [decimal(1) | {"field": "b"}]}, {"c": 1, "b": "Dw=="}, {"c": 1, "b": 1.5}),
        ({"fields": []}, {"scale": 1, "value": "Dw=="}, {"scale": 1, "value": "Dw=="}),
    ],
)
def test_a_schema_says_what_a_value_is(schema, value, expected):
    assert values_of(wrapped({"a": value}, a=schema), "a", envelope="connect") == [expected]


def test_a_row_is_not_taken_for_an_envelope():
    for row in ({"op": "d", "source": "web"}, {"payload": {"a": 1}, "b": 2}):
        assert seen(read(as_json(row), envelope="debezium")) == seen(read(as_json(row)))
    row = {"op": "x", "after": "lunch"}
    assert seen(read(as_json(wrapped(row)), envelope="connect")) == seen(read(as_json(row)))


@pytest.mark.parametrize(
    ("key", "id_"),
    [
        (recorded("schemas")[0].key, "1"),
        (recorded("bare")[0].key, "1"),
        (b'{"shop": 7, "number": 12}', '{"shop":7,"number":12}'),
        (as_json(wrapped("t-1")), "t-1"),
        (b"t-1", "t-1"),
    ],
    ids=range(5),
)
def test_a_key_is_unwrapped_too(key, id_):
    assert read(as_json(event("c", {"a": 1})), key, envelope="debezium", id="$key").id == id_


@pytest.mark.parametrize(
    ("message", "said"),
    [
        (event("c", None), "under 'after', got null"),
        (event("u", '{"_id": 1}'), "under 'after', got a string"),
        (event("x", {}), "got 'x'"),
        (wrapped([1]), "under 'payload', got a list"),
        (wrapped({"a": "1.5"}, a=decimal(2)), "in base64, got '1.5'"),
        (wrapped({"a": "Dw=="}, a=decimal("two")), "parameters.scale"),
        (wrapped({"a": "Dw=="}, a=decimal(10**9)), "a scale beyond"),
        (wrapped({"a": "AAAA" * 100}, a=decimal(2)), "over 256 bytes"),
    ],
)
def test_a_bad_envelope_is_rejected_with_its_cause(message, said):
    assert said in str(rejection(message, envelope="debezium"))


def test_a_damaged_event_is_read_or_rejected():
    chance, reader = random.Random(0), MessageReader(InputSettings(envelope="debezium"))
    junk = [None, True, -1, 2**70, 1e300, "", "d", "é", [], {}, [[1]], {"scale": 1, "value": ""}]
    text, accepted = recorded("schemas")[0].value, 0
    for _ in range(1500):
        holder = message = json.loads(text)
        while True:
            key = chance.choice(list(holder) if isinstance(holder, dict) else range(len(holder)))
            if not (holder[key] and isinstance(holder[key], dict | list) and chance.random() < 0.9):
                break
            holder = holder[key]
        holder[key] = chance.choice(junk)
        with suppress(Rejected):
            contents = reader.read(as_json(message)).contents()
            assert reader.read_kept(reader.kept()).contents() == contents
            accepted += 1
    assert 1000 < accepted < 1500
