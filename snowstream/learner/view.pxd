from libc.stdint cimport uint64_t

from snowstream.learner.example cimport Example
from snowstream.learner.lesson cimport Lesson


cdef class View:
    cdef list voters  # All that read this view.
    cdef dict tables  # By the name of their section in the stored state.

    cdef int fit_labels(self) except -1
    cdef list look_up(self, Example example)
    cdef bint grow(self, Example example, uint64_t learned) except -1
    cdef int observe(self, Example example, const Lesson* lesson, uint64_t learned) except -1
