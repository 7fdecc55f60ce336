cimport cython
from libc.stdint cimport int64_t

from snowstream.learner.vote cimport GUESSED_LABELS


@cython.final
cdef class Rankings:
    cdef dict histograms
    cdef int64_t examples

    cdef int add(self, str actual, list labels, const double* probabilities) except -1
    cdef int add_tags(self, tuple tags, list guessed, const double* probabilities) except -1
    cdef object histogram_of(self, str label)
