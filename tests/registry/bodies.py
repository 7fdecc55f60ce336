"""Schemas and framed bodies, made by hand."""

import io
import json

import fastavro
import msgpack
import pytest

from snowstream.errors import Rejected
from snowstream.registry.protoc import compile_protobuf
from snowstream.registry.schemas import Schema, reader_of


def record_schema(name="Row", /, **types):
    fields = [{"name": field, "type": kind} for field, kind in types.items()]
    return {"type": "record", "name": name, "fields": fields}


def avro_body(schema, value):
    out = io.BytesIO()
    fastavro.schemaless_writer(out, schema, value)
    return out.getvalue()


def framed(schema_id, body):
    return b"\0" + schema_id.to_bytes(4) + body


def avro_reader(*schemas):
    return reader_of(Schema(type="AVRO", parts=list(map(json.dumps, schemas))))


def protobuf_reader(source, **imported):
    return reader_of(Schema(type="PROTOBUF", parts=[compile_protobuf(source, imported)]))


def read(reader, body):
    return msgpack.unpackb(reader.read(body, 0), strict_map_key=False)


def rejection(reader, body):
    with pytest.raises(Rejected) as caught:
        reader.read(body, 0)
    return caught.value.kind


def mutations(body, chance, count):
    for _ in range(count):
        changed = bytearray(body)
        for _ in range(chance.randint(1, 3)):
            at = chance.randrange(len(changed))
            changed[at : at + chance.randint(0, 1)] = chance.randbytes(chance.randint(0, 2))
        yield bytes(changed)
