from libc.stdint cimport uint64_t

from snowstream.learner.arrays cimport Reals
from snowstream.learner.example cimport Example
from snowstream.learner.features cimport Features
from snowstream.learner.least_squares cimport TARGETS, LeastSquares
from snowstream.learner.lesson cimport Lesson
from snowstream.learner.quantities cimport Quantities


# The words of a link. The steady and the quick weight each have one for each target.
cdef enum:
    STEADY_WORD = 0
    QUICK_WORD = 2
    VARIANCE_WORD = 4


# Running means of the steady stage, for one target.
cdef struct Track:
    double count
    double error  # Absolute.
    double recent_error, recent_bias  # Over the last few dozen examples: absolute, and signed.
    double centre  # Of its predictions.


cdef class LinearStages:
    cdef Features features
    cdef Quantities quantities
    cdef LeastSquares least_squares
    cdef Track* tracks
    cdef Reals _tracks

    # Of the example last predicted.
    cdef double factor  # What the features' strengths are multiplied by.
    cdef double steady[TARGETS]
    cdef double quick[TARGETS]

    cdef int predict(self, Example example) except -1
    cdef void start_at(self, size_t target, double value) noexcept
    cdef int learn(
        self, const double* truths, const double* least_errors, size_t count, const Lesson* lesson
    ) except -1
    cdef int follow_scales(self, Example example, uint64_t now) except -1
    cdef list contributions(self, Example example, size_t target, size_t stage_count)
