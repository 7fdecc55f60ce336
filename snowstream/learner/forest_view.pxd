from libc.stdint cimport uint64_t

from snowstream.learner.arrays cimport Counts
from snowstream.learner.forest cimport Forest
from snowstream.learner.gate cimport Gate
from snowstream.learner.view cimport View


cdef struct Streak:
    double label
    double length
    double allowance  # How much of it may enter the window.


# What has entered the window.
cdef struct Intake:
    Streak streak  # The present one.
    double calm_rows  # Decayed counts: of those that came outside any long run,
    double run_rows  # and of the others.


cdef class ForestView(View):
    cdef readonly Forest forest
    cdef Gate gate
    cdef Intake* intake
    cdef Counts _intake
    cdef list _no_voters
