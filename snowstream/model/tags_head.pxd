cimport cython

from snowstream.learner.tagger cimport TagGuess, Tagger, TagPrediction
from snowstream.model.head cimport Head
from snowstream.model.tag_scoreboard cimport TagScoreboard


@cython.final
cdef class TagsHead(Head):
    cdef readonly Tagger tagger
    cdef readonly TagPrediction prediction  # The latest.
    cdef TagScoreboard board
    cdef TagGuess latest, waited
    cdef list scored_tags  # Those that the guess which was last scored had chosen.

    cdef list places_given(self)
    cdef tuple fitting(self, tuple tags)
