from snowstream.learner.arrays cimport Reals


cdef enum:
    # A label is believed once about this many have been as extreme.
    WITNESSES = 3


cdef struct Extremes:
    double count
    double highest[WITNESSES]  # The highest first.
    double lowest[WITNESSES]  # Negated, the lowest first.


cdef struct FenceState:
    Extremes old, young  # The young ones replace the old every SPAN labels.
    double count
    double positives, log_mean  # How many labels were above 0, and their running mean logarithm.
    double last, ties  # The last label, and the running share of those that equal the one before.
    double low, high  # The range of the recent labels, but for the most extreme few.
    double mean, deviation  # Running, of the fenced labels. The deviation is the mean absolute one.


cdef class Fence:
    cdef FenceState* state
    cdef readonly Reals stored

    cdef void observe(self, double label) noexcept
    cdef double limit(self, double number) noexcept
    cdef bint is_set(self) noexcept
