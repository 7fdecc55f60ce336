from libc.stdint cimport uint64_t

from snowstream.learner.lesson cimport Lesson


cdef int check_weight(double weight) except -1
cdef Lesson weighed_lesson(double weight, uint64_t learned) noexcept nogil
