"""The records inside a batch of Kafka's format 2. In Python, they cost more than all learning."""

from cpython.bytes cimport PyBytes_AS_STRING, PyBytes_FromStringAndSize
from libc.stdint cimport int64_t, uint64_t
from libc.string cimport memcpy

from snowstream.brokers.records cimport HEADERS, KEY, TIMESTAMP, VALUE, field, new_record


cdef inline uint64_t zigzag(int64_t number) noexcept:
    return (<uint64_t>number << 1) ^ <uint64_t>(number >> 63)


cdef inline Py_ssize_t put_varint(char* out, Py_ssize_t at, int64_t number) noexcept:
    """Return where it ends. Like the other writers, this only measures when `out` is NULL."""
    cdef uint64_t rest = zigzag(number)
    while True:
        if out:
            out[at] = <char>((rest & 0x7F) | (0x80 if rest > 0x7F else 0))
        at += 1
        rest >>= 7
        if not rest:
            return at


cdef inline Py_ssize_t put_bytes(char* out, Py_ssize_t at, bytes content) except -1:
    if content is None:
        return put_varint(out, at, -1)
    at = put_varint(out, at, len(content))
    if out:
        memcpy(out + at, PyBytes_AS_STRING(content), len(content))
    return at + len(content)


cdef Py_ssize_t put_body(
    char* out, Py_ssize_t at, record, int64_t time_delta, int64_t offset_delta
) except -1:
    at = put_varint(out, at, 0)  # The attributes, which are unused.
    at = put_varint(out, at, time_delta)
    at = put_varint(out, at, offset_delta)
    at = put_bytes(out, at, field(record, KEY))
    at = put_bytes(out, at, field(record, VALUE))
    headers = field(record, HEADERS)
    at = put_varint(out, at, len(headers))
    if headers:
        for name, content in headers:
            at = put_bytes(out, at, name.encode())
            at = put_bytes(out, at, content)
    return at


cdef inline int64_t timestamp_of(record, int64_t now) except? -1:
    given = field(record, TIMESTAMP)
    return now if given is None else given


def encode_records(list records, int64_t now):
    cdef int64_t first = timestamp_of(records[0], now), latest = first, timestamp
    cdef Py_ssize_t index, size, total = 0, at = 0
    cdef list sizes = []
    for index, record in enumerate(records):
        timestamp = timestamp_of(record, now)
        latest = max(latest, timestamp)
        size = put_body(NULL, 0, record, timestamp - first, index)
        sizes.append(size)
        total = put_varint(NULL, total, size) + size
    cdef bytes encoded = PyBytes_FromStringAndSize(NULL, total)
    cdef char* out = PyBytes_AS_STRING(encoded)
    for index, record in enumerate(records):
        at = put_varint(out, at, sizes[index])
        at = put_body(out, at, record, timestamp_of(record, now) - first, index)
    return encoded, first, latest


cdef struct Cursor:
    const unsigned char* at
    const unsigned char* end


cdef inline int64_t take_varint(Cursor* cursor) except? -2:
    cdef uint64_t number = 0, byte
    cdef int shift = 0
    while cursor.at < cursor.end and shift < 64:
        byte = cursor.at[0]
        cursor.at += 1
        number |= (byte & 0x7F) << shift
        if byte < 0x80:
            return <int64_t>(number >> 1) ^ -<int64_t>(number & 1)
        shift += 7
    raise ValueError("a number in a record has no end")


cdef inline Cursor take_span(Cursor* cursor, int64_t length) except *:
    if not 0 <= length <= cursor.end - cursor.at:
        raise ValueError("a length in a record reaches past its end")
    cursor.at += length
    return Cursor(cursor.at - length, cursor.at)


cdef inline bytes take_bytes(Cursor* cursor):
    cdef int64_t length = take_varint(cursor)
    if length < 0:
        return None
    return PyBytes_FromStringAndSize(<const char*>take_span(cursor, length).at, length)


cdef tuple take_headers(Cursor* cursor):
    cdef list headers = []
    for _ in range(take_varint(cursor)):
        name = take_bytes(cursor) or b""
        headers.append((name.decode(errors="replace"), take_bytes(cursor)))
    return tuple(headers)


def decode_records(
    list records,
    const unsigned char[::1] encoded,
    int64_t base_offset,
    int64_t base_timestamp,
    *,
    bint has_own_times,
    int64_t from_offset,
    bint with_headers,
):
    if not encoded.shape[0]:
        return
    cdef Cursor batch = Cursor(&encoded[0], &encoded[0] + encoded.shape[0]), body
    cdef int64_t time_delta, offset
    while batch.at < batch.end:
        body = take_span(&batch, take_varint(&batch))
        take_span(&body, 1)  # The attributes.
        time_delta = take_varint(&body)
        offset = base_offset + take_varint(&body)
        if offset >= from_offset:
            key = take_bytes(&body)
            value = take_bytes(&body)
            headers = take_headers(&body) if with_headers else ()
            timestamp = base_timestamp + (time_delta if has_own_times else 0)
            records.append(new_record(offset, timestamp, key, value, headers))
