from snowstream.learner.arrays cimport Array, Counts


cdef class Labels:
    cdef list names
    cdef dict indexes
    cdef frozenset closed  # Empty while labels are discovered.
    cdef size_t limit
    cdef size_t count
    cdef size_t padded_count

    cdef double* positives  # For each label: the examples that had it,
    cdef double* contests  # and those in which it took part.
    cdef double* total  # One number: all examples counted.
    # For each label, UNBOUNDED or ABSENT: the most that it may score in the present example.
    cdef float* ceilings

    cdef Counts _positives, _contests, _total
    cdef Array _allowed, _listed

    cdef Py_ssize_t index_of(self, str label) except -2
    cdef size_t add(self, str label) except? 0
    cdef int admit(self, list candidates, Py_ssize_t truth) except -1
    cdef void count_example(self, size_t truth) noexcept
