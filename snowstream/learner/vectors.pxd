from libc.stdint cimport uint64_t

from snowstream.learner.arrays cimport Array
from snowstream.learner.example cimport Example, Field
from snowstream.learner.labels cimport Labels
from snowstream.learner.view cimport View


cdef class VectorField:
    cdef readonly str path
    cdef readonly uint64_t key
    cdef readonly size_t length
    cdef readonly uint64_t last_learned  # Core.learned when it was last learned from.
    cdef readonly list learners
    cdef Array vector  # That of the present example, padded with zeros.
    cdef readonly bint is_present


cdef class VectorView(View):
    cdef Labels labels
    cdef size_t first_seat
    cdef double first_weight
    cdef readonly list fields
    cdef bint has_unknown  # The present example has vectors that are not among `fields`.

    cdef bint grow(self, Example example, uint64_t learned) except -1 nogil
    cdef void* _find(self, const Field* given) noexcept nogil
    cdef bint _add_unknown(self, Example example, uint64_t learned) except -1 with gil
