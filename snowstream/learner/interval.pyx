# cython: cdivision=True
"""The interval around a predicted number, which is meant to hold nine labels in ten.

A prediction's place is its distance from the labels' mean, in their deviations. Errors grow with
the place on most streams, so their size is learned for each place, and the quantiles in that unit.
"""

from libc.math cimport sqrt

from snowstream.learner.scales cimport clamp

cdef double TAIL = 0.05
# The quantile of normal errors, in mean absolute errors.
cdef double FIRST_QUANTILE = 2.06
cdef double MIN_STEP = 0.012
cdef double FIRST_STEP = 1.2
cdef double KNOT_SPAN = 1000
cdef double RECENT_SPAN = 100
# Recent errors within this factor of the usual ones are chance, and do not move the interval.
cdef double CALM_RATIO = 1.2
# A knot starts from the overall error, as if it had seen it this often.
cdef double PRIOR_MASS = 3
# An error counts as at most this many usual ones.
cdef double MAX_RATIO = 10
cdef double MAX_CHANGE = 1000


cdef inline double position_of(double place) noexcept:
    """From 0 to just under the last knot."""
    place = clamp(place, 0, 1e6)
    return (KNOTS - 1) * (1 + place / (1 + abs(place))) / 2


cdef class Interval:
    """The size of the errors by place, and their 5% and 95% quantiles."""

    def __init__(self):
        self.stored = Reals()
        self.state = <IntervalState*>self.stored.hold(sizeof(IntervalState) // sizeof(double))
        self.state.below = self.state.above = FIRST_QUANTILE
        self.state.recent = 1

    cdef double usual_error(self, double place) noexcept:
        cdef double position = position_of(place)
        cdef size_t k = <size_t>position
        cdef double* errors = self.state.errors + k
        cdef double* masses = self.state.masses + k
        cdef double left = masses[0] * (k + 1 - position), right = masses[1] * (position - k)
        cdef double total = left * errors[0] + right * errors[1] + PRIOR_MASS * self.state.overall
        return total / (left + right + PRIOR_MASS)

    cdef double unit(self, double place) noexcept:
        cdef double recent = self.state.recent
        return self.usual_error(place) * recent / max(1 / CALM_RATIO, min(recent, CALM_RATIO))

    cdef void learn_size(self, double place, double error, double pace) noexcept:
        cdef IntervalState* state = self.state
        cdef double share, position = position_of(place), usual = self.usual_error(place)
        cdef size_t knot, k = <size_t>position
        error = abs(error)
        state.count += 1
        if usual > 1e-150:
            error = min(error, MAX_RATIO * usual * max(state.recent, 1.0))
            state.recent += pace * (error / usual - state.recent) / RECENT_SPAN
            state.recent = max(1 / MAX_CHANGE, min(state.recent, MAX_CHANGE))
        state.overall += (error - state.overall) / min(max(state.count, 1.0), KNOT_SPAN / pace)
        for knot in range(k, k + 2):
            share = 1 - abs(position - knot)
            state.masses[knot] = min(state.masses[knot] + share, KNOT_SPAN / pace)
            if state.masses[knot] > 0:
                state.errors[knot] += share * (error - state.errors[knot]) / state.masses[knot]

    cdef void learn_quantiles(self, double error, double unit, double pace) noexcept:
        """It compares with the present quantiles, so that late labels cannot make them swing."""
        cdef IntervalState* state = self.state
        cdef double step = pace * max(MIN_STEP, FIRST_STEP / sqrt(max(state.count, 0.0) + 10))
        if unit > 0:
            state.above = moved(state.above, step * ((error > state.above * unit) - TAIL))
            state.below = moved(state.below, step * ((-error > state.below * unit) - TAIL))


cdef inline double moved(double quantile, double step) noexcept:
    """The interval always holds the prediction."""
    return clamp(quantile + step * max(quantile / FIRST_QUANTILE, 0.25), 1e6, 1e6)
