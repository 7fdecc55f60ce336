cimport cython
from libc.stdint cimport int64_t

from snowstream.learner.core cimport Core
from snowstream.learner.example cimport Example
from snowstream.learner.vote cimport GUESSED_LABELS, Guess, Prediction
from snowstream.messages.decision cimport DecisionRule
from snowstream.model.scoreboard cimport Scoreboard


@cython.final
cdef class Head:
    cdef readonly Core core
    cdef readonly Scoreboard scoreboard
    cdef Prediction nothing
    cdef public bint is_learning
    cdef public DecisionRule rule
    # For each label that has a threshold: the scored examples that were given it, and rightly.
    cdef readonly object answered, answered_right

    # The guess that was last counted, and what was given out for it.
    cdef Guess counted
    cdef str counted_answer
    # The guess that was last scored.
    cdef list guessed_labels
    cdef double guessed_probabilities[GUESSED_LABELS]

    cdef Prediction predict(self, Example example, Guess* guess)
    cdef str label_of(self, const Guess* guess)
    cdef str answer(self, const Guess* guess)
    cdef int count(self, const Guess* guess) except -1
    cdef list admit(self, str label)
    cdef int score(self, const Guess* guess, str label, int64_t time) except -1
    cdef int score_answer(self, const Guess* guess, str label) except -1
    cdef int remember(self, int64_t identity, str label, int64_t time) except -1
    cdef int learn(self, Example example, str label, double weight, const Guess* served) except -1
