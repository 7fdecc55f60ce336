from libc.stdint cimport uint64_t

from snowstream.learner.arrays cimport Counts
from snowstream.learner.forest cimport Forest
from snowstream.learner.gate cimport Gate
from snowstream.learner.view cimport View


cdef struct Streak:
    double label
    double length
    double allowance  # How much of it may enter the window.


cdef class ForestView(View):
    cdef readonly Forest forest
    cdef Gate gate
    cdef Streak* streak
    cdef Counts _streak
    cdef list _no_voters
