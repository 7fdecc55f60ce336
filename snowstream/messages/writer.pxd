cimport cython
from libc.stdint cimport uint64_t

from snowstream.messages.encoder cimport Encoder


@cython.final
cdef class PredictionWriter:
    cdef Encoder encoder
    cdef str model
    cdef bint follows_input, is_json
    cdef size_t top
    cdef object details  # None unless output.include or output.reasons is set.
    cdef frozenset header_names
    cdef Py_ssize_t max_bytes

    cdef Encoder begin(self, bytes id, bint is_json, size_t answer_keys)
    cdef bytes end(self, uint64_t step, bytes source_prefix, uint64_t offset)
    cdef tuple copy_headers(self, tuple headers, Py_ssize_t* room)
    cdef int _write_source(self, bytes prefix, uint64_t offset) except -1
