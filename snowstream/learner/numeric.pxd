from snowstream.learner.margin cimport Arow
from snowstream.learner.example cimport Example
from snowstream.learner.table cimport Table


cdef class NumericArow(Arow):
    cdef Table scales  # A row for each numeric field.

    cdef bint look_up(self, Example example) except -1
    cdef int learn_example(
        self, Example example, size_t truth, bint is_counted, bint counts_mistakes
    ) except -1
