from snowstream.learner.arrays cimport Counts
from snowstream.learner.labels cimport Labels


cdef struct Clock:
    double now  # 1, and 1 more for each example.
    double next_drop  # No label is stale before this.


cdef class LabelAges:
    cdef Labels labels
    cdef Clock* clock
    cdef Counts _clock, _last_learned

    cdef double* last_learned(self) except NULL nogil
    cdef bint mark(self, size_t label) except -1 nogil
