from libc.stdint cimport int64_t

from snowstream.learner.arrays cimport Array


cdef class RecentOutcomes:
    cdef Array numbers
    cdef list actual, predicted
    cdef Py_ssize_t next_place

    cdef int add(
        self, int64_t identity, str actual, str predicted, double confidence, int64_t time
    ) except -1
