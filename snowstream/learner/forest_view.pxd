from libc.stdint cimport uint64_t

from snowstream.learner.arrays cimport Counts
from snowstream.learner.forest cimport Forest
from snowstream.learner.gate cimport Gate
from snowstream.learner.labels cimport Labels
from snowstream.learner.view cimport View


cdef struct Streak:
    double label
    double length
    double allowance  # How much of it may enter the window.
    double run_rows  # Those that have, in or just after a long run.
    double is_first  # 1 if its label had had hardly any examples, else 0.


# What has entered the window.
cdef struct Intake:
    Streak streak  # The present one.
    double calm_rows  # Decayed counts, without its run rows: of those that are not suspect,
    double run_rows  # and of those that are.


cdef class ForestView(View):
    cdef readonly Forest forest
    cdef Labels labels
    cdef Gate gate
    cdef Intake* intake
    cdef Counts _intake
