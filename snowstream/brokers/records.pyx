"""The work that is done for each record: its making, its partition and its size."""

from cpython.object cimport PyObject, PyTypeObject
from libc.stdint cimport uint32_t

from snowstream.brokers.interface import Outgoing, Record


cdef extern from "Python.h":
    void PyObject_GC_UnTrack(void*)
    object new_tuple "PyTuple_Type.tp_new"(PyTypeObject*, tuple, PyObject*)

cdef object record_type = Record, outgoing_type = Outgoing

# What Python needs for a record beside its bytes.
cdef Py_ssize_t OBJECT_OVERHEAD = 200

# The most that Kafka's format adds to a record's own bytes: for a batch, a record and a header.
cdef enum:
    BATCH_OVERHEAD = 61
    RECORD_OVERHEAD = 36
    HEADER_OVERHEAD = 10


cdef object new_record(offset, timestamp, key, value, tuple headers):
    return new_named_tuple(record_type, (offset, timestamp, key, value, headers))


def outgoing(list keys, list values, list headers):
    return [
        new_named_tuple(outgoing_type, (keys[index], value, headers[index], None, None))
        for index, value in enumerate(values)
    ]


cdef inline object new_named_tuple(kind, tuple fields):
    made = new_tuple(<PyTypeObject*>kind, (fields,), NULL)
    # It can be part of no cycle, and the collector would walk every one of a backlog many times.
    PyObject_GC_UnTrack(<void*>made)
    return made


def memory_size(list records):
    cdef Py_ssize_t index, size = OBJECT_OVERHEAD * len(records)
    for index, record in enumerate(records):
        prefetch_after(records, index)
        size += length_of(field(record, READ_KEY)) + length_of(field(record, READ_VALUE))
        for name, content in <tuple>field(record, READ_HEADERS):
            size += OBJECT_OVERHEAD + len(name) + length_of(content)
    return size


cdef inline Py_ssize_t length_of(bytes content) noexcept:
    return 0 if content is None else len(content)


cdef uint32_t murmur2(const unsigned char* data, Py_ssize_t length) noexcept:
    cdef uint32_t m = 0x5BD1E995U, k
    cdef uint32_t h = 0x9747B28CU ^ <uint32_t>length
    while length >= 4:
        k = data[0] | data[1] << 8 | data[2] << 16 | <uint32_t>data[3] << 24
        k *= m
        h = h * m ^ (k ^ k >> 24) * m
        data += 4
        length -= 4
    if length == 3:
        h ^= data[2] << 16
    if length >= 2:
        h ^= data[1] << 8
    if length >= 1:
        h = (h ^ data[0]) * m
    h = (h ^ h >> 13) * m
    return h ^ h >> 15


cpdef int partition_for(bytes key, int partition_count) except -1:
    return (murmur2(key, len(key)) & 0x7FFFFFFF) % <uint32_t>partition_count


def group_by_partition(records, int partition_count, int keyless_partition):
    cdef dict groups = {}
    for record in records:
        partition = field(record, PARTITION)
        if partition is None:
            key = field(record, KEY)
            partition = keyless_partition if key is None else partition_for(key, partition_count)
        group = groups.get(partition)
        if group is None:
            group = groups[partition] = []
        (<list>group).append(record)
    return groups


cdef Py_ssize_t size_in_batch(record) except -1:
    key, value, headers = field(record, KEY), field(record, VALUE), field(record, HEADERS)
    cdef Py_ssize_t size = RECORD_OVERHEAD + length_of(key) + length_of(value)
    if headers:
        for name, content in headers:
            size += HEADER_OVERHEAD + len(name.encode()) + len(content or b"")
    return size


def stored_size(record):
    return BATCH_OVERHEAD + size_in_batch(record)


def split_by_size(list records, Py_ssize_t max_bytes):
    cdef list runs = [], run = None
    cdef Py_ssize_t index, size, room = 0
    for index, record in enumerate(records):
        prefetch_after(records, index)
        size = size_in_batch(record)
        if size > room:
            run = []
            runs.append(run)
            room = max_bytes - BATCH_OVERHEAD
        run.append(record)
        room -= size
    return runs
