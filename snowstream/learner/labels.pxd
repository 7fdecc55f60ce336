from snowstream.learner.arrays cimport Array, Counts
from snowstream.learner.example cimport Example, Listed


cdef class Labels:
    cdef list names
    cdef dict indexes
    cdef frozenset closed  # Empty while labels are discovered.
    cdef size_t limit
    cdef size_t count
    cdef size_t padded_count

    cdef double* positives  # For each label: the examples that had it,
    cdef double* competed  # and those in which it took part.
    cdef double* total  # One number: all examples counted.
    # For each label: UNBOUNDED if it competes in the present example, else ABSENT. It caps scores.
    cdef float* mask

    cdef Counts _positives, _competed, _total
    cdef Array _allowed, _listed, _candidates

    cdef Py_ssize_t find_allowed(self, str label) except -2
    cdef Py_ssize_t index_of(self, str label) except -2
    cdef size_t add(self, str label) except? 0
    cdef int list_candidates(self, Example example, list candidates) except -1
    cdef void set_mask(self, Listed listed, Py_ssize_t truth) noexcept nogil
    cdef bint competes(self, size_t label) noexcept nogil
    cdef void count_example(self, size_t truth, double weight) noexcept nogil
    cdef double share(self, size_t label) noexcept nogil
