cimport cython

from snowstream.learner.core cimport Core
from snowstream.learner.vote cimport GUESSED_LABELS, Guess, Prediction
from snowstream.messages.decision cimport Decision
from snowstream.model.head cimport Head


@cython.final
cdef class ClassHead(Head):
    cdef readonly Core core
    # The core's. Going through it would take its memory from the cache of the thread that learns.
    cdef list names
    cdef dict indexes
    cdef size_t seat_count
    cdef readonly Prediction prediction  # The latest.
    cdef Prediction nothing
    cdef Guess latest, waited

    # The guess that was last counted, and what was given out for it.
    cdef Guess counted
    cdef str counted_answer
    # The guess that was last scored.
    cdef list guessed_labels
    cdef double guessed_probabilities[GUESSED_LABELS]

    cpdef Decision decision(self) except *
    cdef int score_answer(self, const Guess* guess, str label) except -1
