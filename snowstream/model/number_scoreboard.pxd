cimport cython
from libc.stdint cimport int64_t

from snowstream.model.scoreboard cimport Scoreboard


# None ever falls, so that each can be a counter.
cdef struct Sums:
    double predicted  # Examples that had a prediction,
    double predicted_above_zero  # and the sums of those on either side.
    double predicted_below_zero
    double measured  # Scored examples that had a prediction. The rest is summed over these.
    double absolute_error
    double baseline_error  # Of answering the mean of the labels before.
    double covered
    double interval_width


@cython.final
cdef class NumberScoreboard(Scoreboard):
    cdef Sums sums
    cdef double mean

    cdef int count_number(self, double value) except -1
    cdef int score_number(
        self, double truth, double value, double low, double high, int64_t time
    ) except -1
