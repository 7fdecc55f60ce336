from cpython.list cimport PyList_GET_ITEM
from cpython.tuple cimport PyTuple_GET_ITEM, PyTuple_GetItem
from libc.stdint cimport int64_t

from snowstream.learner.arithmetic cimport prefetch


cdef enum:  # An Outgoing's fields.
    KEY, VALUE, HEADERS, PARTITION, TIMESTAMP

cdef enum:  # A Record's fields.
    READ_OFFSET, READ_TIMESTAMP, READ_KEY, READ_VALUE, READ_HEADERS

cdef enum:
    RECORDS_AHEAD = 6


cdef inline object field(record, int index):
    return <object>PyTuple_GetItem(record, index)


cdef inline int prefetch_after(list records, Py_ssize_t index) except -1:
    """A batch outgrows the CPU's cache, and a loop over it would mostly wait for memory."""
    cdef Py_ssize_t i
    if index + 2 * RECORDS_AHEAD < len(records):
        prefetch(<char*>PyList_GET_ITEM(records, index + 2 * RECORDS_AHEAD) + 24)
        record = <tuple>records[index + RECORDS_AHEAD]
        for i in range(len(record)):
            prefetch(<char*>PyTuple_GET_ITEM(record, i) + 16)
    return 0


cdef object new_record(offset, timestamp, key, value, tuple headers)
