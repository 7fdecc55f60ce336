"""The scores of `task: number`."""

cimport cython
from libc.math cimport fabs, isfinite

from collections import Counter
from dataclasses import replace


@cython.final
cdef class NumberScoreboard(Scoreboard):
    """A mistake is a label outside its interval, or one that had no prediction."""

    cdef int count_number(self, double value) except -1:
        self.examples += 1
        if isfinite(value):
            self.confidence_sum += value  # In the journal, it shows that replicas predict alike.
            self.sums.predicted += 1
            self.sums.predicted_above_zero += max(value, 0)
            self.sums.predicted_below_zero += max(-value, 0)
        return 0

    cdef int score_number(
        self, double truth, double value, double low, double high, int64_t time
    ) except -1:
        cdef bint is_covered = low <= truth <= high
        if isfinite(value):
            self.sums.measured += 1
            self.sums.absolute_error += fabs(truth - value)
            self.sums.baseline_error += fabs(truth - (self.mean if self.scored else value))
            self.sums.covered += is_covered
            self.sums.interval_width += high - low if isfinite(high - low) else 0
        self.scored += 1
        self.mistakes += not is_covered
        self.mean += (truth - self.mean) / self.scored
        return self.pass_time(time)

    cdef tuple milestone(self):
        """The last two are the mean absolute error's numerator and denominator."""
        return *Scoreboard.milestone(self), self.sums.absolute_error, self.sums.measured

    def tally(self):
        return replace(super().tally(), sums=Counter(dict(self.sums)))

    def dump(self):
        return super().dump() | {"number": (self.sums, self.mean)}

    def restore(self, state):
        super().restore(state)
        self.sums, self.mean = state["number"]
