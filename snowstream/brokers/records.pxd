from cpython.tuple cimport PyTuple_GetItem


cdef enum Field:  # Of an Outgoing.
    KEY, VALUE, HEADERS, PARTITION, TIMESTAMP


cdef inline object field(record, Field index):
    return <object>PyTuple_GetItem(record, index)


cdef object new_record(offset, timestamp, key, value, tuple headers)
