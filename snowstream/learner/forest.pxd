cimport cython
from libc.stdint cimport uint8_t, uint16_t, uint32_t, uint64_t

from snowstream.learner.arrays cimport Array
from snowstream.learner.example cimport Example
from snowstream.learner.gate cimport Decision
from snowstream.learner.splits cimport Splitter
from snowstream.learner.tree cimport MAX_LEAF_ROWS, Tree
from snowstream.learner.window cimport Window

cdef enum:
    TREES = 32
    # Where recent rows count for more, one of this age counts half as much as the newest.
    HALF_AGE = 10


# A row that shares a leaf with the present example.
cdef struct Neighbour:
    float target
    float share  # Its weight, over the number of rows that speak for its leaf.
    float recent_share  # Its weight, over its age plus HALF_AGE.


cdef packed struct Schedule:
    uint64_t turn  # The tree that is planted anew next,
    uint64_t due  # and how many rows will have been added by then.
    uint64_t draws  # The splitter's, while it is stored.
    uint64_t sleep_left  # In rows; 0 while it is awake.
    uint64_t sleep_length  # That of the last sleep, unless it has since earned a say.
    double trial_lessons  # Of the present trial,
    double trial_say  # and the sum of its say in them.


@cython.final
cdef class Forest:
    cdef Window window
    cdef Splitter splitter
    cdef list trees
    cdef Schedule schedule
    cdef Array _slots

    # The present example.
    cdef bint has_leaves
    cdef uint32_t leaves[TREES]
    cdef Neighbour neighbours[TREES * MAX_LEAF_ROWS]
    cdef size_t neighbour_count

    cdef bint look_up(self, Example example, size_t min_columns) except -1 nogil
    cdef void average(self, double* mean, double* recent_mean) noexcept nogil
    cdef int learn(self, double target, double weight, const Decision* decisions) except -1 nogil
    cdef int appraise(self, double say, double lessons) except -1 nogil
