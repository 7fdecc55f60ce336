from libc.stdint cimport uint64_t

from snowstream.learner.arrays cimport Array, Floats
from snowstream.learner.example cimport Example
from snowstream.learner.labels cimport Labels
from snowstream.learner.voter cimport Voter


cdef class DenseLearner(Voter):
    cdef size_t width  # The vector's length, padded.

    cdef void score(self, const float* x) noexcept
    cdef void learn(
        self, const float* x, size_t truth, bint is_counted, bint counts_mistakes
    ) noexcept


cdef class VectorField:
    cdef readonly str path
    cdef readonly uint64_t key
    cdef readonly size_t length
    cdef public uint64_t stamp  # Core.learned when it was last learned from.
    cdef readonly list learners
    cdef float* x  # The present vector, padded with zeros.
    cdef Array _x


cdef class Vectors:
    cdef Labels labels
    cdef size_t first_seat
    cdef double first_weight
    cdef readonly list fields
    cdef list present  # The fields that the present example has.
    cdef bint has_strangers  # It also has vectors that are not among `fields`.

    cdef int score(self, Example example, list voters) except -1
    cdef bint adopt(self, Example example, uint64_t now) except -1
    cdef int learn(
        self, size_t truth, uint64_t now, bint is_counted, bint counts_mistakes
    ) except -1
    cdef VectorField _find(self, uint64_t key, size_t length)
