cimport cython
from libc.stdint cimport int64_t

from snowstream.learner.core cimport Core
from snowstream.learner.example cimport Example
from snowstream.learner.vote cimport Prediction
from snowstream.model.scoreboard cimport Scoreboard


# What was predicted for an example. It is scored when the label comes, however much later.
cdef struct Guess:
    int best  # An index into Core.labels, or -1.
    double confidence
    const int* picks  # Each learner's own best label.


@cython.final
cdef class Head:
    cdef readonly Core core
    cdef readonly Scoreboard scoreboard
    cdef public bint is_learning
    cdef public double min_confidence

    cdef str label_of(self, Guess guess)
    cdef bint is_withheld(self, Guess guess) noexcept
    cdef void count(self, Guess guess) noexcept
    cdef int check_label(self, str label) except -1
    cdef int score(self, Guess guess, str label, int64_t time) except -1
    cdef int learn(self, Example example, str label) except -1


cdef inline Guess guess_of(Prediction prediction) noexcept:
    """It is valid as long as the prediction is."""
    return Guess(prediction.best, prediction.confidence, &prediction.picks[0])
