cimport cython
from libc.stdint cimport uint16_t, uint64_t

from snowstream.learner.arrays cimport Array
from snowstream.learner.window cimport Window

cdef enum:
    # A split is judged on at most this many of its rows.
    SAMPLE_ROWS = 128


cdef struct Split:
    float cut
    int column  # -1 if none was found.


# The rows that a split is judged on. Those of one label lie together, in a group.
cdef struct Sample:
    size_t count
    size_t group_count
    const float* rows[SAMPLE_ROWS]
    float weights[SAMPLE_ROWS]
    float amounts[SAMPLE_ROWS]  # A row's weight, times its number if the target is one.
    size_t ends[SAMPLE_ROWS]  # Of each group.
    float totals[SAMPLE_ROWS]  # Of each group's amounts.
    float weight


@cython.final
cdef class Splitter:
    cdef Window window
    cdef bint is_numeric
    cdef uint64_t draws  # How many random numbers it has taken: all of its state.
    cdef Sample sample
    cdef Array _groups

    cdef Split choose(self, const uint16_t* slots, size_t count) noexcept nogil
