cimport cython
from libc.stdint cimport int64_t

from snowstream.learner.core cimport Core
from snowstream.learner.example cimport Example
from snowstream.learner.vote cimport Guess, Prediction
from snowstream.model.scoreboard cimport Scoreboard


@cython.final
cdef class Head:
    cdef readonly Core core
    cdef readonly Scoreboard scoreboard
    cdef Prediction nothing
    cdef public bint is_learning
    cdef public double min_confidence

    cdef Prediction predict(self, Example example, Guess* guess)
    cdef str label_of(self, const Guess* guess)
    cdef bint is_withheld(self, const Guess* guess) noexcept
    cdef void count(self, const Guess* guess) noexcept
    cdef list admit(self, str label)
    cdef int score(self, const Guess* guess, str label, int64_t time) except -1
    cdef int learn(self, Example example, str label, double weight, const Guess* served) except -1
