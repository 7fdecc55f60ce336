from snowstream.learner.arrays cimport Reals


cdef enum:
    KNOTS = 9


cdef struct IntervalState:
    double count
    double below, above  # The quantiles, in units.
    double recent  # The recent errors' size, in what their knots expected.
    double errors[KNOTS]  # The mean absolute error of predictions near each knot.
    double masses[KNOTS]
    double overall


cdef class Interval:
    cdef IntervalState* state
    cdef readonly Reals stored

    cdef double usual_error(self, double place) noexcept
    cdef double unit(self, double place) noexcept
    cdef void learn_size(self, double place, double error, double pace) noexcept
    cdef void learn_quantiles(self, double error, double unit, double pace) noexcept
