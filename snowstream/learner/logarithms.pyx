# cython: cdivision=True
"""A table of ln(1 + count / smoothing)."""

cimport cython

from snowstream.learner.arithmetic cimport float_log


@cython.final
cdef class Logarithms:
    """ln(1 + count / smoothing) for every count, computed once."""

    def __init__(self, float smoothing):
        cdef int i
        cdef Word lowest
        for i in range(BINS):
            lowest.bits = (FIRST_BIN + i) << (23 - MANTISSA_BITS)
            self.by_bin[i] = float_log(1 + (lowest.number - 1) / smoothing)
        for i in range(SMALL_COUNTS):
            self.by_count[i] = self.by_bin[bin_of(i)]
