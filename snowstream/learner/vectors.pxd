from libc.stdint cimport uint64_t

from snowstream.learner.arrays cimport Array
from snowstream.learner.labels cimport Labels
from snowstream.learner.view cimport View


cdef class VectorField:
    cdef readonly str path
    cdef readonly uint64_t key
    cdef readonly size_t length
    cdef readonly uint64_t last_learned  # Core.learned when it was last learned from.
    cdef readonly list learners
    cdef Array vector  # That of the present example, padded with zeros.


cdef class VectorView(View):
    cdef Labels labels
    cdef size_t first_seat
    cdef double first_weight
    cdef readonly list fields
    cdef list present  # The fields that the present example has,
    cdef list _present_voters  # and their learners.
    cdef bint has_unknown  # It also has vectors that are not among `fields`.

    cdef VectorField _find(self, uint64_t key, size_t length)
