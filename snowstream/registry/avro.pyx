"""An Avro body as MessagePack, read by the schema that it was written with.

fastavro parses the schema. It does not read the body, since it has no limits: ten bytes can ask
it for a list of 2**60 nulls.
"""

cimport cython
from libc.stdint cimport int64_t, uint64_t

from snowstream.registry.packing cimport Cursor, Packer

import json
from functools import partial
from uuid import UUID

import fastavro
import msgpack

from snowstream.messages.display import short
from snowstream.messages.logical_types import (
    MICROSECONDS, MILLISECONDS, NANOSECONDS, date_text, decimal_number, time_text, timestamp_text,
)
from snowstream.registry.schemas import BadSchema

cdef enum Kind:
    NOTHING, BOOLEAN, INTEGER, FLOAT, DOUBLE, BYTES, STRING, FIXED, ENUM
    UNION, ARRAY, MAP, RECORD, SCALED_DECIMAL

cdef dict KINDS = {
    "null": NOTHING, "boolean": BOOLEAN, "int": INTEGER, "long": INTEGER, "float": FLOAT,
    "double": DOUBLE, "bytes": BYTES, "string": STRING, "fixed": FIXED, "enum": ENUM,
    "array": ARRAY, "map": MAP, "record": RECORD, "error": RECORD,
}

# By an integer's logicalType or, where Debezium gives none, by its connect.name.
cdef dict TIMES = {
    "date": date_text,
    "time-millis": partial(time_text, MILLISECONDS),
    "time-micros": partial(time_text, MICROSECONDS),
    "timestamp-millis": partial(timestamp_text, MILLISECONDS, "Z"),
    "timestamp-micros": partial(timestamp_text, MICROSECONDS, "Z"),
    "timestamp-nanos": partial(timestamp_text, NANOSECONDS, "Z"),
    "local-timestamp-millis": partial(timestamp_text, MILLISECONDS, ""),
    "local-timestamp-micros": partial(timestamp_text, MICROSECONDS, ""),
    "local-timestamp-nanos": partial(timestamp_text, NANOSECONDS, ""),
    "io.debezium.time.Date": date_text,
    "io.debezium.time.Time": partial(time_text, MILLISECONDS),
    "io.debezium.time.MicroTime": partial(time_text, MICROSECONDS),
    "io.debezium.time.NanoTime": partial(time_text, NANOSECONDS),
    "io.debezium.time.Timestamp": partial(timestamp_text, MILLISECONDS, ""),
    "io.debezium.time.MicroTimestamp": partial(timestamp_text, MICROSECONDS, ""),
    "io.debezium.time.NanoTimestamp": partial(timestamp_text, NANOSECONDS, ""),
}

# Of the schema's own text. Every replica must be able to parse it, however deep its stack is.
MAX_SCHEMA_DEPTH = 150


@cython.final
cdef class Type:
    """One type of a schema. A recursive schema makes a cycle of them."""

    cdef Kind kind
    cdef int64_t size
    cdef list parts  # The types of a record's fields, a union's branches or a collection's items.
    cdef list names  # Of fields or symbols, in MessagePack.
    cdef object convert  # Of a logical type.


@cython.final
cdef class AvroReader:
    """Reads the bodies of one schema."""

    cdef Type root

    def __init__(self, list texts):
        """The last of the schemas is the body's, and may use the names of those before it."""
        definitions, named = {}, {}
        try:
            for text in texts:
                schema = json.loads(text, object_hook=_without_default)
                _check_depth(schema, 0)
                self.root = _type_of(fastavro.parse_schema(schema, definitions), named)
        except MemoryError:
            raise
        except Exception as error:  # fastavro raises all sorts at a malformed schema.
            cause = f"{type(error).__name__}: {short(str(error), 200)}"
            raise BadSchema(f"it is not valid Avro ({cause})") from None

    def read(self, bytes framed not None, Py_ssize_t start):
        cdef Cursor body = Cursor.__new__(Cursor, "bad_avro")
        cdef Packer out = Packer.__new__(Packer)
        body.start(framed, start)
        if self.root.kind == BYTES:  # Confluent's serializers write it with no length.
            _content(body, out, self.root, len(framed) - start)
        else:
            _value(body, out, self.root, 1)
        if body.at != body.end:
            body.fail("the body goes on after its schema's last field")
        return out.finish()


cdef int _value(Cursor body, Packer out, Type of, int depth) except -1:
    if of.kind == UNION:
        of = <Type>of.parts[_index(body, len(of.parts))]
    cdef Kind kind = of.kind
    if kind == STRING or kind == BYTES:
        return _content(body, out, of, body.zigzag())
    if kind == INTEGER:
        if of.convert is None:
            return out.integer(body.zigzag())
        return out.scalar(of.convert(body.zigzag()))
    if kind == NOTHING:
        return out.tagged(0xC0, 0, 0)
    if kind == FLOAT:
        return out.tagged(0xCA, _little_endian(body, 4), 4)
    if kind == DOUBLE:
        return out.tagged(0xCB, _little_endian(body, 8), 8)
    if kind == BOOLEAN:
        return out.tagged(0xC3 if body.take(1)[0] else 0xC2, 0, 0)
    if kind == FIXED:
        return _content(body, out, of, of.size)
    if kind == ENUM:
        return _name(out, of, _index(body, len(of.names)))
    if kind == RECORD:
        return _record(body, out, of, depth)
    if kind == SCALED_DECIMAL:
        scale, length = body.zigzag(), body.zigzag()
        return out.scalar(decimal_number(scale, body.take(length)[:length]))
    assert kind == ARRAY or kind == MAP
    return _collection(body, out, of, depth)


cdef int _record(Cursor body, Packer out, Type of, int depth) except -1:
    cdef Py_ssize_t index
    out.close(out.open(True, depth), len(of.parts))
    for index in range(len(of.parts)):
        _name(out, of, index)
        _value(body, out, <Type>of.parts[index], depth + 1)
    return 0


cdef int _collection(Cursor body, Packer out, Type of, int depth) except -1:
    """Its items come in blocks. After a negative count comes the block's size."""
    cdef Py_ssize_t opened = out.open(of.kind == MAP, depth)
    cdef int64_t count = body.zigzag(), length
    cdef uint64_t total = 0, left
    while count:
        left = count
        if count < 0:
            left = -left
            body.zigzag()
        total += left
        while left:
            if of.kind == MAP:
                length = body.zigzag()
                out.sized(True, <const char*>body.take(length), length)
            _value(body, out, <Type>of.parts[0], depth + 1)
            left -= 1
        count = body.zigzag()
    out.close(opened, total)
    return 0


cdef int _content(Cursor body, Packer out, Type of, int64_t length) except -1:
    cdef const char* content = <const char*>body.take(length)
    if of.convert is None:
        return out.sized(of.kind == STRING, content, length)
    return out.scalar(of.convert(content[:length]))


cdef inline int _name(Packer out, Type of, Py_ssize_t index) except -1:
    cdef bytes name = <bytes>of.names[index]
    return out.raw(name, len(name))


cdef inline Py_ssize_t _index(Cursor body, Py_ssize_t count) except -1:
    cdef int64_t index = body.zigzag()
    if not 0 <= index < count:
        body.fail(f"the body picks number {index} of a union or an enum of {count}")
    return index


cdef inline uint64_t _little_endian(Cursor body, int width) except? 0:
    cdef const unsigned char* content = body.take(width)
    cdef uint64_t bits = 0
    cdef int i
    for i in range(width):
        bits |= <uint64_t>content[i] << 8 * i
    return bits


cdef Type _type_of(schema, dict named):
    cdef Type made = Type()
    if isinstance(schema, list):
        made.kind, made.parts = UNION, [_type_of(branch, named) for branch in schema]
        for branch in made.parts:
            if (<Type>branch).kind == UNION:
                raise ValueError("a union holds a union")
        return made
    if isinstance(schema, str):
        if schema not in KINDS:
            return named[schema]
        schema = {"type": schema}
    made.kind = KINDS[schema["type"]]
    if made.kind in (RECORD, ENUM, FIXED):
        named[schema["name"]] = made
    if made.kind == RECORD:
        made.names = [_packed_name(field["name"]) for field in schema["fields"]]
        made.parts = [_type_of(field["type"], named) for field in schema["fields"]]
        if schema["name"] == "io.debezium.data.VariableScaleDecimal":
            made.kind = SCALED_DECIMAL
    elif made.kind == ENUM:
        made.names = [_packed_name(symbol) for symbol in schema["symbols"]]
    elif made.kind in (ARRAY, MAP):
        made.parts = [_type_of(schema["items" if made.kind == ARRAY else "values"], named)]
    elif made.kind == INTEGER:
        made.convert = TIMES.get(schema.get("logicalType") or schema.get("connect.name"))
    elif made.kind in (BYTES, FIXED):
        made.size = schema["size"] if made.kind == FIXED else 0
        if schema.get("logicalType") == "decimal":
            made.convert = partial(decimal_number, int(schema.get("scale", 0)))
        elif schema.get("logicalType") == "uuid" and made.size == 16:
            made.convert = _uuid_text
    return made


cdef bytes _packed_name(str name):
    return msgpack.packb(name)


def _uuid_text(bytes content):
    return str(UUID(bytes=content))


def _without_default(dict schema):
    """Only a reader with another schema needs defaults, and registries let wrong ones pass."""
    schema.pop("default", None)
    return schema


cdef int _check_depth(schema, int depth) except -1:
    if depth > MAX_SCHEMA_DEPTH:
        raise ValueError(f"it is nested over {MAX_SCHEMA_DEPTH} deep")
    if isinstance(schema, (dict, list)):
        for part in schema.values() if isinstance(schema, dict) else schema:
            _check_depth(part, depth + 1)
    return 0
