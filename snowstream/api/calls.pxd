from libc.stdint cimport uint64_t

from snowstream.messages.message cimport Message


cdef class Calls:
    cdef readonly object _fold
    # Reading fields runs Python code, during which another thread could move the same buffers.
    cdef readonly object _lock
    cdef readonly object _output  # The rule of the targets that have no thresholds of their own.
    cdef list targets  # A TargetCalls for each head.
    cdef dict names  # The same by name, or None without `targets`.
    cdef object read_fields
    cdef bint has_prediction
    cdef uint64_t predicted_revision

    cdef int hold(self, fold, list rules) except -1
    cdef int predict(self, Message message) except -1
    cdef object by_target(self, list targets, list values)
    cdef list targets_with(self, bint is_number)
    cdef int learn(self, Message message, list truths, double weight) except -1
    cdef int warn_of_leaks(self, Py_ssize_t evidence, list column_names) except -1
    cpdef object _answer(self, Message message)
    cpdef object _probabilities(self, Message message)
    cpdef list _truths_of(self, y)
