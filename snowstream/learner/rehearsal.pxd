from snowstream.learner.cloud cimport Cloud
from snowstream.learner.example cimport Example
from snowstream.learner.kept cimport KeptExample
from snowstream.learner.lesson cimport Lesson
from snowstream.learner.runs cimport Runs
from snowstream.learner.store cimport Store
from snowstream.learner.vote cimport Prediction, Vote


cdef class Rehearsal:
    cdef Cloud cloud
    cdef Vote vote
    cdef Runs runs
    cdef Store store
    cdef KeptExample _example

    cdef int fit_labels(self) except -1
    cdef void judge(self, Lesson* lesson) noexcept nogil
    cdef int follow(
        self, Example example, const Lesson* lesson, bint is_late, Prediction scratch
    ) except -1 nogil
    cdef Py_ssize_t _choose_label(self, size_t running, double draw) noexcept nogil
    cdef int _relearn(self, size_t label, double draw, Prediction scratch) except -1 nogil
