from libc.stdint cimport uint64_t

from snowstream.learner.example cimport Example
from snowstream.learner.lesson cimport Lesson
from snowstream.learner.voter cimport Voters


cdef class View:
    cdef list voters  # All that read this view.
    cdef dict tables  # By the name of their section in the stored state.

    cdef int fit_labels(self) except -1
    cdef int look_up(self, Example example, Voters present) except -1 nogil
    cdef int observe(self, Example example, const Lesson* lesson, uint64_t learned) except -1 nogil
