"""Which schema a key or a value names, and the record as its JSON twin would be read.

A frame is the byte 0 and a 4-byte id, or the byte 1 and a 16-byte GUID. The first form may be a
prefix of the body; either may be in a header. Protobuf's message indexes follow the frame.
"""

cimport cython
from libc.stdint cimport uint32_t

from snowstream.brokers.records cimport READ_HEADERS, READ_KEY, READ_VALUE, field, prefetch_after
from snowstream.messages.limits cimport MAX_DEPTH, MAX_MESSAGE_BYTES

import json

import msgpack

from snowstream.errors import Rejected
from snowstream.model.fold import MAX_KEY_BYTES
from snowstream.registry.schemas import Unusable

KEY_HEADER, VALUE_HEADER = "__key_schema_id", "__value_schema_id"

cdef enum:
    ID_FRAME_BYTES = 5
    GUID_FRAME_BYTES = 17

# A Java Long or a binary UUID can start with a 0, and is no frame.
cdef tuple BINARY_KEY_LENGTHS = (8, 16)


def schema_ids(list records):
    cdef set found = set()
    cdef Py_ssize_t index
    for index, record in enumerate(records):
        prefetch_after(records, index)
        found.add(_id_of(_frame_of(record, READ_KEY)))
        found.add(_id_of(_frame_of(record, READ_VALUE)))
    found.discard(None)
    return found


def value_schema_id(record):
    return _id_of(_frame_of(record, READ_VALUE))


cdef bytes _frame_of(record, int part):
    """What starts with the part's frame: its header, or the part itself. None if it has none."""
    cdef bytes content = field(record, part)
    if content is None:
        return None
    if headers := field(record, READ_HEADERS):
        wanted = KEY_HEADER if part == READ_KEY else VALUE_HEADER
        for name, header in reversed(headers):
            if name == wanted and header and _frame_bytes(header):
                return header
    return content if _frame_bytes(content) == ID_FRAME_BYTES else None


cdef inline int _frame_bytes(bytes frame) except -1:
    if len(frame) >= ID_FRAME_BYTES and frame[0] == 0:
        return ID_FRAME_BYTES
    return GUID_FRAME_BYTES if len(frame) >= GUID_FRAME_BYTES and frame[0] == 1 else 0


cdef str _id_of(bytes frame):
    if frame is None:
        return None
    cdef const unsigned char* at = frame
    if at[0] == 0:
        return f"{<uint32_t>at[1] << 24 | at[2] << 16 | at[3] << 8 | at[4]}"
    cdef str digits = frame[1:GUID_FRAME_BYTES].hex()
    return f"{digits[:8]}-{digits[8:12]}-{digits[12:16]}-{digits[16:20]}-{digits[20:]}"


@cython.final
cdef class Decoder:
    """Decodes the keys and values that name these schemas, and leaves all others as they are.

    A key that cannot be decoded is left too, unless the model takes its id or label from keys.
    """

    cdef dict readers
    cdef bint example_keys_matter, label_keys_matter

    def __init__(self, dict readers, example_keys_matter=False, label_keys_matter=False):
        """The caller may add to `readers` later."""
        self.readers = readers
        self.example_keys_matter, self.label_keys_matter = example_keys_matter, label_keys_matter

    def decode(self, record, bint holds_labels=False):
        """The key, the value, and why the record must be rejected, if it must."""
        cdef bytes key = field(record, READ_KEY), value = field(record, READ_VALUE)
        try:
            key = self._key(record, key)
        except Rejected as error:
            matters = self.label_keys_matter if holds_labels else self.example_keys_matter
            is_binary = len(key) in BINARY_KEY_LENGTHS and _frame_of(record, READ_KEY) is key
            if matters and not is_binary:
                return key, value, error
        try:
            return key, self._value(record, value), None
        except Rejected as error:
            return key, value, error

    cdef bytes _value(self, record, bytes value):
        cdef bytes frame = _frame_of(record, READ_VALUE)
        reader = self.readers.get(_id_of(frame))
        if reader is None or len(value) > MAX_MESSAGE_BYTES:  # The fold rejects it as it is.
            return value
        cdef bytes message = _read(reader, frame, value, "value")
        if message[:1] != b"\xdf" and reader.schema.type != "JSON":
            raise Rejected(
                "not_a_map",
                f"by schema {_id_of(frame)} the value is neither a record nor a map. Send one.",
            )
        return message

    cdef bytes _key(self, record, bytes key):
        cdef bytes frame = _frame_of(record, READ_KEY)
        reader = self.readers.get(_id_of(frame))
        if reader is None or len(key) > MAX_KEY_BYTES:
            return key
        cdef bytes body = _read(reader, frame, key, "key")
        try:
            if reader.schema.type != "JSON":
                return _key_text(msgpack.unpackb(body, strict_map_key=False))
            # How deep json.loads can go depends on the stack, which no result may.
            is_shallow = body.count(b"{") + body.count(b"[") <= MAX_DEPTH
            return _key_text(json.loads(body)) if is_shallow else body
        except (ValueError, TypeError):
            raise Rejected(
                "bad_key", f"by schema {_id_of(frame)} the key is neither valid JSON nor UTF-8."
            ) from None


cdef bytes _read(reader, bytes frame, bytes content, str part):
    if isinstance(reader, Unusable):
        raise Rejected(reader.kind, f"the {part} names schema {_id_of(frame)}, {reader.reason}")
    try:
        return reader.read(content if frame is content else frame + content, _frame_bytes(frame))
    except Rejected as error:
        raise Rejected(error.kind, f"in the {part}, by schema {_id_of(frame)}, {error}") from None


cdef bytes _key_text(key):
    """A record of one field, such as a primary key, stands for that field's value."""
    if isinstance(key, dict) and len(key) == 1:
        [key] = key.values()
    if isinstance(key, bytes):
        return key
    if isinstance(key, str) or type(key) is int:
        return str(key).encode()
    return json.dumps(key, separators=(",", ":"), ensure_ascii=False, default=bytes.hex).encode()
