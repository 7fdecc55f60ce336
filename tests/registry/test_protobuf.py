"""Protobuf bodies, and the compiling of their schemas."""

import base64
import random
from collections import Counter

import pytest
from confluent_kafka.schema_registry.confluent.type.decimal_pb2 import Decimal
from google.protobuf.descriptor_pb2 import FileDescriptorProto
from google.protobuf.json_format import ParseDict
from google.type.date_pb2 import Date

from snowstream.errors import Rejected
from snowstream.registry.schemas import BadSchema
from tests.registry.bodies import mutations, protobuf_reader, read, rejection
from tests.support.serializers import proto_classes

SOURCE = """
    syntax = "proto3";
    import "google/protobuf/duration.proto";
    import "google/protobuf/struct.proto";
    import "google/protobuf/timestamp.proto";
    import "google/protobuf/wrappers.proto";
    enum Suit { NONE = 0; HEARTS = 1; }
    message Row {
      message Line { message Note { string text = 1; } sint64 count = 1; }
      string snake_case = 1;
      uint64 big = 2;
      float share = 3;
      bool flag = 4;
      optional int32 maybe = 5;
      repeated Suit suits = 6;
      repeated Line lines = 7;
      map<string, Line> by_name = 8;
      oneof either { string left = 9; int32 right = 10; }
      google.protobuf.Timestamp at = 11;
      google.protobuf.Duration took = 12;
      google.protobuf.Int32Value boxed = 13;
      google.protobuf.Struct free = 14;
    }
    message Other { int32 n = 1; }
"""
ZEROS = {"snake_case": "", "big": 0, "share": 0, "flag": False}
ZEROS |= {"suits": [], "lines": [], "by_name": {}}
FULL = {
    "snake_case": "é",
    "big": 2**64 - 1,
    "share": 0.25,
    "flag": True,
    "maybe": 0,
    "suits": ["HEARTS", "NONE", 9],
    "lines": [{"count": -(2**40)}, {"count": 0}],
    "by_name": {name: {"count": 1} for name in "abcdefgh"},
    "right": 0,
    "at": "2026-01-02T03:04:05.500000Z",
    "took": 1.5,
    "boxed": 0,
    "free": {"a": [1.0, None, {"b": "c"}], "d": True},
}


@pytest.fixture(scope="module")
def reader():
    return protobuf_reader(SOURCE)


@pytest.fixture(scope="module")
def full_body():
    row = ParseDict(FULL | {"took": "1.5s"}, proto_classes(SOURCE)["Row"]())
    return b"\0" + row.SerializeToString()


def test_every_kind_of_field(reader, full_body):
    got = read(reader, full_body)
    assert got == FULL
    assert list(got["by_name"]) == sorted(got["by_name"])


def test_a_field_that_cannot_be_unset_gives_its_zero(reader):
    assert read(reader, b"\0") == ZEROS


def test_the_indexes_pick_the_message_type(reader):
    assert read(reader, b"\2\2" + b"\x08\x07") == {"n": 7}
    assert read(reader, b"\6\0\0\0" + b"\x0a\x01x") == {"text": "x"}


@pytest.mark.parametrize(
    "body", [b"", b"\1", b"\2\4", b"\4\2\0", b"\0\x0a\x05ab", b"\0\x0a\x01\xff"]
)
def test_a_malformed_body_is_rejected(reader, body):
    assert rejection(reader, body) == "bad_protobuf"


def test_a_damaged_body_is_read_or_rejected(reader, full_body):
    outcomes = Counter()
    for body in mutations(full_body, random.Random(3), 3000):
        try:
            reader.read(body, 0)
            outcomes["read"] += 1
        except Rejected as error:
            outcomes[error.kind] += 1
    assert set(outcomes) == {"read", "bad_protobuf"}


def test_the_types_that_serializers_import_without_registering_them():
    reader = protobuf_reader("""
        syntax = "proto3";
        import "confluent/meta.proto";
        import "confluent/type/decimal.proto";
        import "google/type/date.proto";
        message Row {
          confluent.type.Decimal price = 1 [(confluent.field_meta) = {doc: "In euros"}];
          google.type.Date due = 2;
        }
    """)
    price = Decimal(value=(1234).to_bytes(2), scale=2).SerializeToString()
    due = Date(year=2026, month=5, day=1).SerializeToString()
    body = bytes([0, 0x0A, len(price), *price, 0x12, len(due), *due])
    assert read(reader, body) == {"price": 12.34, "due": "2026-05-01"}


def test_imports_may_be_text_or_descriptors():
    other = FileDescriptorProto(name="as-the-producer-had-it.proto", syntax="proto3")
    other.message_type.add(name="B").field.add(name="n", number=1, type="TYPE_INT32", label=1)
    imported = {
        "shop/a.proto": 'syntax = "proto3"; import "b.proto"; message A { B b = 1; }',
        "b.proto": base64.b64encode(other.SerializeToString()).decode(),
    }
    source = 'syntax = "proto2"; import "shop/a.proto"; message R { optional A a = 1; }'
    assert read(protobuf_reader(source, **imported), b"\0\n\4\n\2\x08\7") == {"a": {"b": {"n": 7}}}


@pytest.mark.parametrize(
    ("source", "imported", "said"),
    [
        ("message {", {}, "protoc says"),
        ('import "absent.proto";', {}, "absent.proto"),
        ("", {"../outside.proto": "message A {}"}, "no plain relative path"),
    ],
)
def test_a_malformed_schema_is_refused(source, imported, said):
    with pytest.raises(BadSchema, match=said):
        protobuf_reader(source, **imported)
