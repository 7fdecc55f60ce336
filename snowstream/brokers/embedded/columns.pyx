"""A batch is stored as four columns: timestamps, keys, values and headers."""

from snowstream.brokers.records cimport HEADERS, KEY, TIMESTAMP, VALUE, field, new_record


def to_columns(list records, now):
    cdef list timestamps = [], keys = [], values = [], headers = []
    for record in records:
        given = field(record, TIMESTAMP)
        timestamps.append(now if given is None else given)
        keys.append(field(record, KEY))
        values.append(field(record, VALUE))
        headers.append(field(record, HEADERS))
    return timestamps, keys, values, headers


def from_columns(long long first_offset, tuple timestamps, tuple keys, tuple values, tuple headers):
    cdef Py_ssize_t i
    return [
        new_record(
            first_offset + i, timestamps[i], keys[i], values[i], headers[i] if headers else ()
        )
        for i in range(len(keys))
    ]
