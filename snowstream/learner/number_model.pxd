from libc.stdint cimport uint64_t

from snowstream.learner.example cimport Example
from snowstream.learner.features cimport Features
from snowstream.learner.fence cimport Fence
from snowstream.learner.lesson cimport Lesson


cdef class NumberModel:
    cdef Features features
    cdef Fence fence
    cdef readonly list names  # Of the voices.
    cdef list blends  # Each mixes the next so many voices.
    cdef size_t evidence_word  # Where a link keeps its feature's mean error, for the gate.

    cdef double predict(self, Example example, double* voices) except? -1
    cdef int learn(
        self, Example example, double truth, const Lesson* lesson, uint64_t now
    ) except -1
    cdef void learn_vote(self, const double* voices, double truth, double pace) noexcept
    cdef double effect(self, const float* cell, double count) noexcept
    cdef int teach_gate(
        self, Example example, double error, double usual_error, const Lesson* lesson
    ) except -1
