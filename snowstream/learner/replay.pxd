from libc.stdint cimport uint64_t

from snowstream.learner.arrays cimport Reals
from snowstream.learner.example cimport Example
from snowstream.learner.kept cimport KeptExample
from snowstream.learner.table cimport Table


cdef struct Order:
    double last  # Label.
    double rising, falling  # How many labels in a row were no lower than the last, and no higher.
    double longest  # Of the runs that have ended, decayed.
    double concordance  # In a run: how far predictions rank two examples as their labels do.
    double comparisons
    double aftermath  # For how many more lessons a run of late labels still shows.


cdef class Replay:
    cdef Order* order
    cdef readonly Reals stored
    cdef list records
    cdef size_t size  # Of the records, in bytes.
    cdef double label  # Of the example last drawn.
    cdef KeptExample _example

    cdef bint observe(self, double label, bint is_late) noexcept
    cdef double run_length(self) noexcept
    cdef bint is_long(self) noexcept
    cdef void compare(self, double predicted, double true) noexcept
    cdef bint is_counter(self) noexcept
    cdef int keep(self, Example example, double label, double weight, uint64_t learned) except -1
    cdef KeptExample draw(self, Table links, double place)
