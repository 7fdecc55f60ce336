"""Avro bodies, against fastavro's own reading of them."""

import io
import random
from collections import Counter
from datetime import UTC, date, datetime, time
from decimal import Decimal
from uuid import UUID

import fastavro
import pytest
from fastavro.utils import generate_many

from snowstream.errors import Rejected
from snowstream.registry.schemas import BadSchema
from tests.registry.bodies import avro_body, avro_reader, mutations, read, record_schema, rejection

EVERY_TYPE = record_schema(
    **{name: name for name in ("null", "boolean", "int", "long", "float", "double", "bytes")},
    text="string",
    fixed={"type": "fixed", "name": "Four", "size": 4},
    enum={"type": "enum", "name": "Suit", "namespace": "cards", "symbols": ["A", "B", "C"]},
    union=["null", "string", "cards.Suit", record_schema("Inner", x="long", again="Four")],
    array={"type": "array", "items": ["Inner", "double"]},
    map={"type": "map", "values": {"type": "array", "items": "int"}},
)


def long(number):
    return avro_body("long", number)


def test_every_type_is_read_as_fastavro_reads_it():
    random.seed(1)
    reader = avro_reader(EVERY_TYPE)
    for value in generate_many(EVERY_TYPE, 100):
        body = avro_body(EVERY_TYPE, value)
        assert read(reader, body) == fastavro.schemaless_reader(io.BytesIO(body), EVERY_TYPE, None)


@pytest.mark.parametrize(
    "number", [0, 127, 128, -32, -33, 2**31, -(2**31) - 1, 2**63 - 1, -(2**63)]
)
def test_integers_at_each_boundary(number):
    assert read(avro_reader(record_schema(n="long")), long(number)) == {"n": number}


def test_a_list_in_blocks_with_their_sizes():
    reader = avro_reader(record_schema(a={"type": "array", "items": "int"}))
    body = b"".join(map(long, [-2, 2, 7, 8, 1, 9, 0]))
    assert read(reader, body) == {"a": [7, 8, 9]}


MOMENT, TEXT = datetime(1969, 7, 20, 20, 17, 40, 250_000, UTC), "1969-07-20T20:17:40.250000"
MICROS = round(MOMENT.timestamp() * 10**6)
DECIMAL = {"logicalType": "decimal", "precision": 30}


@pytest.mark.parametrize(
    ("base", "notes", "value", "expected"),
    [
        ("int", {"logicalType": "date"}, date(2026, 2, 28), "2026-02-28"),
        ("int", {"logicalType": "date"}, 2**31 - 1, None),
        ("int", {"logicalType": "time-millis"}, time(9, 30), "09:30:00"),
        ("long", {"logicalType": "time-micros"}, time(9, 30, 0, 5), "09:30:00.000005"),
        ("long", {"logicalType": "timestamp-millis"}, MOMENT, f"{TEXT}Z"),
        ("long", {"logicalType": "timestamp-millis"}, 2**63 - 1, None),
        ("long", {"logicalType": "timestamp-micros"}, MOMENT, f"{TEXT}Z"),
        ("long", {"logicalType": "timestamp-nanos"}, MICROS * 1000, f"{TEXT}Z"),
        ("long", {"logicalType": "local-timestamp-micros"}, MICROS, TEXT),
        ("long", {"logicalType": "never-heard-of"}, 5, 5),
        ("int", {"connect.name": "io.debezium.time.Date"}, 1, "1970-01-02"),
        ("long", {"connect.name": "io.debezium.time.MicroTimestamp"}, MICROS, TEXT),
        ("bytes", DECIMAL | {"scale": 2}, Decimal("-12.34"), -12.34),
        ("bytes", DECIMAL, Decimal(2**63 + 1), 2**63 + 1),
        ("bytes", DECIMAL, Decimal(10**25), str(10**25)),
        ("fixed", DECIMAL | {"name": "F", "size": 16, "scale": 1}, Decimal("0.1"), 0.1),
        ("string", {"logicalType": "uuid"}, UUID(int=5), str(UUID(int=5))),
    ],
)
def test_logical_types_read_as_json_spells_them(base, notes, value, expected):
    schema = record_schema(x=["null", {"type": base, **notes}])
    got = read(avro_reader(schema), avro_body(schema, {"x": value}))["x"]
    assert (got, type(got)) == (expected, type(expected))


def test_debeziums_decimal_of_any_scale():
    decimal = record_schema("io.debezium.data.VariableScaleDecimal", scale="int", value="bytes")
    schema = record_schema(x=decimal)
    body = avro_body(schema, {"x": {"scale": 3, "value": (1500).to_bytes(2)}})
    assert read(avro_reader(schema), body) == {"x": 1.5}


def test_a_wrong_default_does_no_harm():
    schema = record_schema(x=["null", "string"])
    schema["fields"][0]["default"] = 7
    assert read(avro_reader(schema), b"\0") == {"x": None}


@pytest.mark.parametrize(
    "schema",
    ["Missing", {"type": "record"}, record_schema(x=[["int"]]), 7, {"type": "fixed", "name": "F"}],
)
def test_a_malformed_schema_is_refused(schema):
    with pytest.raises(BadSchema, match="not valid Avro"):
        avro_reader(schema)


@pytest.mark.parametrize(
    "body",
    [b"", long(2), long(-1), long(1) + long(5) + b"abc", long(1) + long(-1), b"\0\0", b"\xff" * 11],
)
def test_a_malformed_body_is_rejected(body):
    assert rejection(avro_reader(record_schema(x=["null", "string"])), body) == "bad_avro"


def test_a_damaged_body_is_read_or_rejected():
    random.seed(2)
    reader, outcomes = avro_reader(EVERY_TYPE), Counter()
    [value] = generate_many(EVERY_TYPE, 1)
    for body in mutations(avro_body(EVERY_TYPE, value), random.Random(2), 3000):
        try:
            reader.read(body, 0)
            outcomes["read"] += 1
        except Rejected as error:
            outcomes[error.kind] += 1
    assert set(outcomes) == {"read", "bad_avro"}
