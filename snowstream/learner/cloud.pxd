from libc.stdint cimport uint64_t

from snowstream.learner.example cimport Example
from snowstream.learner.features cimport Features
from snowstream.learner.gate cimport Gate
from snowstream.learner.labels cimport Labels
from snowstream.learner.numeric cimport NumericArow
from snowstream.learner.table cimport Table
from snowstream.learner.vectors cimport Vectors


cdef class Cloud:
    cdef Labels labels
    cdef Gate gate
    cdef Features features
    cdef Table table  # That of the features.
    cdef list tables  # All of them.
    cdef list learners  # Those that see the features.
    cdef NumericArow numbers  # Or None.
    cdef Vectors vectors
    cdef list voters  # The learners, and then those of the present example's numbers and vectors.
    cdef uint64_t learned

    cdef size_t add_label(self, str label) except? 0
    cdef int score(self, Example example, Py_ssize_t truth) except -1
    cdef int learn(
        self, Example example, size_t truth, bint is_counted, bint counts_mistakes
    ) except -1
    cdef int tick(self) except -1
    cdef list all_voters(self)
