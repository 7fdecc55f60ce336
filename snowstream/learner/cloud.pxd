from libc.stdint cimport uint64_t

from snowstream.learner.example cimport Example
from snowstream.learner.features cimport Features
from snowstream.learner.gate cimport Gate
from snowstream.learner.labels cimport Labels
from snowstream.learner.lesson cimport Lesson
from snowstream.learner.table cimport Table
from snowstream.learner.vectors cimport VectorView
from snowstream.learner.view cimport View
from snowstream.learner.voter cimport Voters


cdef class Cloud:
    cdef Labels labels
    cdef list views
    cdef Voters voters
    cdef uint64_t learned
    cdef list _tables

    # Parts of the views, for inspection and storage. Scoring and learning do not use these.
    cdef Features features
    cdef Gate gate
    cdef Table table  # That of the features.
    cdef list learners  # Those that read the features.
    cdef View numbers  # None without a numeric learner.
    cdef VectorView vectors
    cdef readonly View trees  # A ForestView; None without a forest.

    cdef size_t add_label(self, str label) except? 0
    cdef int score(self, Example example, Py_ssize_t truth) except -1 nogil
    cdef bint grow(self, Example example) except -1 nogil
    cdef int learn(self, Example example, const Lesson* lesson) except -1 nogil
    cdef int enforce_limits(self) except -1 nogil
    cdef list all_voters(self)
