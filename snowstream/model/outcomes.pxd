from libc.stdint cimport int64_t

from snowstream.learner.arrays cimport Array


cdef class RecentOutcomes:
    cdef Array numbers
    cdef list actual, guessed
    cdef Py_ssize_t next_place

    cdef int add(
        self, int64_t identity, actual, list labels, const double* probabilities, int64_t time
    ) except -1
    cdef int add_answer(self, int64_t identity, actual, tuple answer, int64_t time) except -1
    cdef object outcome_at(self, Py_ssize_t place)
