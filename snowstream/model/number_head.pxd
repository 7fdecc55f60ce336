cimport cython

from snowstream.learner.regressor cimport NumberGuess, NumberPrediction, Regressor
from snowstream.model.head cimport Head
from snowstream.model.number_scoreboard cimport NumberScoreboard


@cython.final
cdef class NumberHead(Head):
    cdef readonly Regressor regressor
    cdef readonly NumberPrediction prediction  # The latest.
    cdef NumberScoreboard board
    cdef NumberGuess latest, waited
    cdef double scored_value, scored_low, scored_high  # Of the guess that was last scored.
