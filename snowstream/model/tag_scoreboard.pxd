cimport cython
from libc.stdint cimport int64_t

from snowstream.model.scoreboard cimport Scoreboard


@cython.final
cdef class TagScoreboard(Scoreboard):
    cdef int64_t right_tags, given_tags, true_tags
    cdef dict wrongly_given

    cdef int count_tags(self, tuple answer, double confidence, bint had_any) except -1
    cdef int score_tags(
        self, tuple tags, list guessed, const double* probabilities, size_t chosen, int64_t time
    ) except -1
