"""A Protobuf body as MessagePack, under the field names of its .proto file."""

cimport cython
from libc.stdint cimport int64_t, uint64_t

from snowstream.messages.limits cimport MAX_DEPTH, MAX_VALUES
from snowstream.registry.packing cimport Cursor, Packer

import base64
from datetime import date

import msgpack
from google.protobuf.descriptor_pb2 import FileDescriptorSet
from google.protobuf.descriptor_pool import DescriptorPool
from google.protobuf.message import DecodeError
from google.protobuf.message_factory import GetMessageClass

from snowstream.errors import Rejected
from snowstream.messages.display import short
from snowstream.messages.logical_types import (
    NANOSECONDS, decimal_number, time_text, timestamp_text,
)
from snowstream.registry.schemas import BadSchema

# The parser gives each nested message room for all its fields, set or not. So two bytes can take
# kilobytes, and this bounds their sum: to some 130 MB.
cdef int64_t MAX_FIELD_SLOTS = 16 * MAX_VALUES

# A level of google.protobuf.Struct is three messages on the wire. The parser stops here too.
cdef int MAX_WIRE_DEPTH = 100
assert MAX_WIRE_DEPTH >= 3 * MAX_DEPTH

cdef enum:
    VARINT, FIXED_64, SIZED, START_GROUP, END_GROUP, FIXED_32


def _timestamp(moment):
    return timestamp_text(NANOSECONDS, "Z", moment.seconds * NANOSECONDS + moment.nanos)


def _date(day):
    try:
        return date(day.year, day.month, day.day).isoformat()
    except ValueError:
        return None


def _time_of_day(time):
    seconds = time.hours * 3600 + time.minutes * 60 + time.seconds
    return time_text(NANOSECONDS, seconds * NANOSECONDS + time.nanos)


def _decimal(number):
    try:
        return float(number.value)
    except ValueError:
        return None


# The messages that stand for one plain value: the fields that each must have, and that value.
cdef dict SCALARS = {
    "google.protobuf.Timestamp": ("seconds:3 nanos:5", _timestamp),
    "google.protobuf.Duration": ("seconds:3 nanos:5", lambda d: d.seconds + d.nanos / 1e9),
    "google.type.Date": ("year:5 month:5 day:5", _date),
    "google.type.TimeOfDay": ("hours:5 minutes:5 seconds:5 nanos:5", _time_of_day),
    "google.type.Decimal": ("value:9", _decimal),
    "confluent.type.Decimal": (
        "value:12 precision:13 scale:5", lambda d: decimal_number(d.scale, d.value)
    ),
}

# These stand for the one field of theirs that is set.
cdef frozenset WRAPPERS = frozenset(
    f"google.protobuf.{name}"
    for name in (
        "DoubleValue FloatValue Int64Value UInt64Value Int32Value UInt32Value BoolValue "
        "StringValue BytesValue Struct Value ListValue"
    ).split()
)


@cython.final
cdef class Field:
    """One field of a message type. Of a map, `type` and `symbols` are those of its values."""

    cdef str name
    cdef bytes packed_name
    cdef bint has_presence, is_list, is_map
    cdef Type type  # Of a message.
    cdef dict symbols  # Of an enum.


@cython.final
cdef class Type:
    """One message type. A recursive schema makes a cycle of them."""

    cdef object parse, convert
    cdef bint is_wrapper
    cdef list fields
    cdef list nested  # The types that are declared inside it.
    cdef dict types_by_number  # Of its fields and extensions that are messages on the wire.


@cython.final
cdef class ProtobufReader:
    """Reads the bodies of one schema, each after the indexes that pick its message type."""

    cdef list top_level
    cdef int64_t most_fields

    def __init__(self, str compiled):
        pool, types, descriptors = DescriptorPool(), {}, []
        try:
            for source in FileDescriptorSet.FromString(base64.b64decode(compiled)).file:
                file = pool.AddSerializedFile(source.SerializeToString())
                top_level = [file.message_types_by_name[each.name] for each in source.message_type]
                descriptors += top_level
        except TypeError as error:
            raise BadSchema(f"it is not valid Protobuf ({short(str(error), 200)})") from None
        for descriptor in descriptors:  # It grows meanwhile.
            types[descriptor.full_name] = Type()
            descriptors += descriptor.nested_types
        for descriptor in descriptors:
            _describe(types[descriptor.full_name], descriptor, types, pool)
        self.top_level = [types[each.full_name] for each in top_level]
        self.most_fields = max([len(each.fields) for each in descriptors], default=0)

    def read(self, bytes framed not None, Py_ssize_t start):
        cdef Cursor body = Cursor.__new__(Cursor, "bad_protobuf")
        cdef Packer out = Packer.__new__(Packer)
        body.start(framed, start)
        cdef Type root = self._pick_type(body)
        content = body.at[:body.end - body.at]
        if len(content) * self.most_fields > MAX_FIELD_SLOTS:
            if _slots(body, root, body.end, 0) > MAX_FIELD_SLOTS:
                raise Rejected("too_many_values", "the body nests too many messages. Send fewer.")
        try:
            message = root.parse(content)
        except DecodeError:
            body.fail(f"the body is malformed, or nested over {MAX_WIRE_DEPTH} deep")
        _message(out, root, message, 1)
        return out.finish()

    cdef Type _pick_type(self, Cursor body):
        cdef int64_t count = body.zigzag(), index
        cdef list choices = self.top_level
        cdef Type picked
        if count < 0:
            body.fail("the count of message indexes is negative")
        for _ in range(count or 1):  # A lone 0 stands for [0].
            index = body.zigzag() if count else 0
            if not 0 <= index < len(choices):
                body.fail(f"the message index {index} picks none of {len(choices)} types")
            picked = choices[index]
            choices = picked.nested
        return picked


cdef int _message(Packer out, Type of, message, int depth) except -1:
    """A field that cannot tell zero from unset, as most of proto3's, gives its zero."""
    if of.convert is not None:
        return out.scalar(of.convert(message))
    cdef Field field
    cdef Py_ssize_t count = 0, opened = 0 if of.is_wrapper else out.open(True, depth)
    for field in of.fields:
        if field.has_presence and not message.HasField(field.name):
            continue
        if of.is_wrapper:
            return _field(out, field, getattr(message, field.name), depth)
        out.raw(field.packed_name, len(field.packed_name))
        _field(out, field, getattr(message, field.name), depth + 1)
        count += 1
    if of.is_wrapper:
        return out.scalar(None)
    out.close(opened, count)
    return 0


cdef int _field(Packer out, Field field, value, int depth) except -1:
    if not (field.is_list or field.is_map):
        return _item(out, field, value, depth)
    out.close(out.open(field.is_map, depth), len(value))
    if field.is_list:
        for item in value:
            _item(out, field, item, depth + 1)
        return 0
    try:
        # The parser's own order of a map's keys differs from one process to the next.
        pairs = [(key, value[key]) for key in sorted(value)]
    except (TypeError, UnicodeError):  # proto2 lets such a key pass.
        raise Rejected("bad_utf8", f"a key of {field.name} is not UTF-8.") from None
    for key, item in pairs:
        out.scalar(key)
        _item(out, field, item, depth + 1)
    return 0


cdef inline int _item(Packer out, Field field, value, int depth) except -1:
    if field.type is not None:
        return _message(out, field.type, value, depth)
    return out.scalar(value if field.symbols is None else field.symbols.get(value, value))


cdef int64_t _slots(Cursor body, Type of, const unsigned char* end, int depth) except -1:
    """How many fields a message and those inside it have room for. None is an unknown group."""
    cdef int64_t slots = 0 if of is None else len(of.fields)
    cdef uint64_t tag, length
    cdef Type inner
    if depth > MAX_WIRE_DEPTH:
        body.fail(f"the body is nested over {MAX_WIRE_DEPTH} deep")
    while body.at < end:
        tag = body.varint()
        inner = None if of is None else of.types_by_number.get(tag >> 3)
        if tag & 7 == VARINT:
            body.varint()
        elif tag & 7 == SIZED:
            length = body.varint()
            body.take(length)
            if inner is not None:
                body.at -= length
                slots += _slots(body, inner, body.at + length, depth + 1)
        elif tag & 7 == START_GROUP:
            slots += _slots(body, inner, end, depth + 1)
        elif tag & 7 == END_GROUP:
            break
        else:
            body.take(8 if tag & 7 == FIXED_64 else 4)
    return slots


cdef int _describe(Type made, descriptor, dict types, pool) except -1:
    made.parse = GetMessageClass(descriptor).FromString
    made.fields = [_field_of(each, types) for each in descriptor.fields]
    made.nested = [types[each.full_name] for each in descriptor.nested_types]
    made.types_by_number = {
        each.number: types[each.message_type.full_name]
        for each in [*descriptor.fields, *pool.FindAllExtensions(descriptor)]
        if each.message_type
    }
    made.is_wrapper = descriptor.full_name in WRAPPERS
    shape, convert = SCALARS.get(descriptor.full_name, (None, None))
    # A registry may hold any message under such a name.
    if shape == " ".join([f"{f.name}:{f.type}{'*' * f.is_repeated}" for f in descriptor.fields]):
        made.convert = convert
    return 0


cdef Field _field_of(descriptor, dict types):
    cdef Field made = Field()
    made.name, made.packed_name = descriptor.name, msgpack.packb(descriptor.name)
    made.has_presence = descriptor.has_presence
    made.is_map = bool(descriptor.message_type and descriptor.message_type.GetOptions().map_entry)
    made.is_list = descriptor.is_repeated and not made.is_map
    item = descriptor.message_type.fields_by_name["value"] if made.is_map else descriptor
    if item.message_type:
        made.type = types[item.message_type.full_name]
    elif item.enum_type and item.enum_type.full_name == "google.protobuf.NullValue":
        made.symbols = {0: None}
    elif item.enum_type:  # Of aliases, the first.
        made.symbols = {each.number: each.name for each in reversed(item.enum_type.values)}
    return made
