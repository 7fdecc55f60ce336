cimport cython
from libc.stdint cimport uint64_t

from snowstream.learner.vote cimport Prediction
from snowstream.messages.decision cimport DecisionRule
from snowstream.messages.encoder cimport Encoder
from snowstream.messages.message cimport Message


@cython.final
cdef class PredictionWriter:
    cdef Encoder encoder
    cdef str model
    cdef bint follows_input, is_json
    cdef size_t top
    cdef DecisionRule rule
    cdef object details  # None unless output.include or output.reasons is set.
    cdef frozenset header_names
    cdef Py_ssize_t max_bytes

    cpdef bytes write(
        self,
        Message message,
        Prediction prediction,
        list labels,
        uint64_t step,
        bytes source_prefix,
        uint64_t offset,
    )
    cdef tuple copy_headers(self, tuple headers, Py_ssize_t* room)
    cdef bytes add_details(
        self, bytes written, Prediction prediction, reader, core, Py_ssize_t room
    )
    cdef int _write_top(self, Prediction prediction, list labels) except -1
    cdef int _write_source(self, bytes prefix, uint64_t offset) except -1
