"""MessagePack onto a tape.

Each function takes the place where its part starts and returns the place after it.
"""

from libc.stdint cimport uint32_t, uint64_t
from libc.string cimport memcpy

from snowstream.messages.limits cimport MAX_DEPTH
from snowstream.messages.tape cimport (
    BINARY, BOOLEAN, INTEGER, LIST, MAP, NULL_VALUE, REAL, STRING, Kind, Node, describe
)
from snowstream.messages.utf8 cimport is_ascii, is_utf8, write_decimal, write_hex

import msgpack

from snowstream.errors import Rejected

ctypedef const unsigned char* Place

cdef enum:
    TIMESTAMP_EXTENSION = 0xFF


cdef int parse_msgpack(Tape tape) except -1:
    cdef Place start = tape.source
    cdef Place end = start + len(tape.source)
    cdef Place at = _value(tape, start, end, 0)
    if at != end:
        _invalid(tape, at, "expected the end, since a message is one map")
    return 0


cdef Place _invalid(Tape tape, Place at, str problem) except NULL:
    offset = at - <Place>tape.source
    raise Rejected("bad_msgpack", f"invalid MessagePack at byte {offset + 1}: {problem}.")


cdef inline Place _skip(Tape tape, Place at, Place end, uint64_t length) except NULL:
    if length > <uint64_t>(end - at):
        _invalid(tape, end, "the message ends in the middle of a value")
    return at + length


cdef inline Place _unsigned(Tape tape, Place at, Place end, int width, uint64_t* value) except NULL:
    cdef Place after = _skip(tape, at, end, width)
    cdef int i
    value[0] = 0
    for i in range(width):
        value[0] = value[0] << 8 | at[i]
    return after


cdef Place _value(Tape tape, Place at, Place end, int depth) except NULL:
    cdef uint64_t tag
    at = _unsigned(tape, at, end, 1, &tag)
    cdef Node* node = tape.add()
    if 0xA0 <= tag <= 0xBF:
        return _string(tape, at, end, node, tag & 0x1F)
    if 0x80 <= tag <= 0x9F:
        return _container(tape, at, end, node, MAP if tag < 0x90 else LIST, tag & 0xF, depth + 1)
    if tag < 0x80 or tag >= 0xE0:
        _set_integer(tape, node, tag if tag < 0x80 else 0x100 - tag, tag >= 0xE0)
    elif tag == 0xC0:
        node.kind = NULL_VALUE
    elif tag == 0xC2:
        node[0] = Node("false", 0, 5, 1, BOOLEAN)
    elif tag == 0xC3:
        node[0] = Node("true", 0, 4, 1, BOOLEAN)
    elif 0xCA <= tag <= 0xD3:
        return _number(tape, at, end, node, tag)
    else:
        return _sized_value(tape, at, end, node, tag, depth)
    return at


cdef Place _sized_value(Tape tape, Place at, Place end, Node* node, int tag, int depth) except NULL:
    cdef uint64_t length
    if 0xD9 <= tag <= 0xDB:
        at = _unsigned(tape, at, end, 1 << (tag - 0xD9), &length)
        return _string(tape, at, end, node, length)
    if 0xDC <= tag <= 0xDF:
        at = _unsigned(tape, at, end, 2 << (tag & 1), &length)
        return _container(tape, at, end, node, LIST if tag < 0xDE else MAP, length, depth + 1)
    if 0xC4 <= tag <= 0xC6:
        at = _unsigned(tape, at, end, 1 << (tag - 0xC4), &length)
        return _bytes(tape, at, end, node, length)
    if 0xC7 <= tag <= 0xC9:
        at = _unsigned(tape, at, end, 1 << (tag - 0xC7), &length)
        return _extension(tape, at, end, node, length)
    if 0xD4 <= tag <= 0xD8:
        return _extension(tape, at, end, node, 1 << (tag - 0xD4))
    return _invalid(tape, at - 1, "0xc1 starts no value")


cdef Place _container(
    Tape tape, Place at, Place end, Node* node, Kind kind, uint32_t count, int depth
) except NULL:
    if depth > MAX_DEPTH:
        tape.reject_depth()
    cdef uint32_t _
    for _ in range(count):
        if kind == MAP:
            at = _key(tape, at, end, depth)
        at = _value(tape, at, end, depth)
    node.kind = kind
    node.length = count
    node.size = tape.nodes + tape.node_count - node
    return at


cdef inline Place _key(Tape tape, Place at, Place end, int depth) except NULL:
    cdef Node* key = tape.nodes + tape.node_count
    at = _value(tape, at, end, depth)
    if key.kind != STRING and key.kind != INTEGER and key.kind != BOOLEAN:
        raise Rejected("bad_key", f"a key must be text or a whole number, not {describe(key)}.")
    return at


cdef Place _number(Tape tape, Place at, Place end, Node* node, int tag) except NULL:
    cdef int width = 1 << (tag & 3)
    cdef uint64_t bits, sign = 1ULL << (8 * width - 1)
    cdef uint32_t single_bits
    cdef float single
    at = _unsigned(tape, at, end, width, &bits)
    node.kind = REAL
    if tag == 0xCA:
        single_bits = <uint32_t>bits
        memcpy(&single, &single_bits, 4)
        node.number = single
    elif tag == 0xCB:
        memcpy(&node.number, &bits, 8)
    elif tag >= 0xD0 and bits & sign:
        _set_integer(tape, node, 2 * sign - bits, True)
    else:
        _set_integer(tape, node, bits, False)
    return at


cdef void _set_integer(Tape tape, Node* node, uint64_t magnitude, bint negative) noexcept:
    node.number = -<double>magnitude if negative else <double>magnitude
    length = write_decimal(magnitude, negative, tape.scratch + tape.scratch_used)
    _take_scratch(tape, node, INTEGER, length)


cdef inline void _take_scratch(Tape tape, Node* node, Kind kind, size_t length) noexcept:
    node.kind = kind
    node.text = tape.scratch + tape.scratch_used
    node.length = length
    tape.scratch_used += length


cdef inline bint _is_text(Tape tape, Place at, size_t length) noexcept:
    if is_ascii(<const char*>at, length):
        return True
    tape.is_ascii = False
    return is_utf8(<const char*>at, length)


cdef inline Place _string(Tape tape, Place at, Place end, Node* node, uint32_t length) except NULL:
    cdef Place after = _skip(tape, at, end, length)
    if not _is_text(tape, at, length):
        raise Rejected(
            "bad_utf8",
            f"the string at byte {at - <Place>tape.source + 1} is not UTF-8. "
            "Encode the text as UTF-8.",
        )
    node[0] = Node(<const char*>at, 0, length, 1, STRING)
    return after


cdef Place _bytes(Tape tape, Place at, Place end, Node* node, uint32_t length) except NULL:
    cdef Place after = _skip(tape, at, end, length)
    if _is_text(tape, at, length):
        node[0] = Node(<const char*>at, 0, length, 1, STRING)
    else:
        _set_binary(tape, node, at, length)
    return after


cdef void _set_binary(Tape tape, Node* node, Place at, size_t length) noexcept:
    cdef size_t i
    for i in range(length):
        write_hex(at[i], 2, tape.scratch + tape.scratch_used + 2 * i)
    _take_scratch(tape, node, BINARY, 2 * length)


cdef Place _extension(Tape tape, Place at, Place end, Node* node, uint64_t length) except NULL:
    cdef Place after = _skip(tape, at, end, 1 + length)
    cdef bytes text = _timestamp_text(at[1:1 + length]) if at[0] == TIMESTAMP_EXTENSION else None
    if text is None:
        _set_binary(tape, node, at, 1 + length)
    else:
        memcpy(tape.scratch + tape.scratch_used, <char*>text, len(text))
        _take_scratch(tape, node, STRING, len(text))
    return after


cdef bytes _timestamp_text(bytes data):
    try:
        moment = msgpack.Timestamp.from_bytes(data).to_datetime()
    except (ValueError, OverflowError):
        return None
    return moment.isoformat().replace("+00:00", "Z").encode()
