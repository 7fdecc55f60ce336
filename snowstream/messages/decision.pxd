cimport cython

from snowstream.learner.arrays cimport Array
from snowstream.learner.vote cimport Guess, Prediction


cdef struct Decision:
    Py_ssize_t label  # An index into the labels, or -1 for no prediction.
    double confidence


@cython.final
cdef class DecisionRule:
    cdef readonly double min_confidence
    cdef readonly dict thresholds
    cdef double lowest_threshold
    cdef Array memory

    cpdef Decision decide(self, Prediction prediction, list labels) except *
    cdef Decision decide_guess(self, const Guess* guess, list labels) except *
    cdef Decision choose(
        self, const int* indexes, const double* probabilities, size_t count, list labels
    ) except *
