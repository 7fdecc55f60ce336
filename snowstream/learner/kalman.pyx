# cython: cdivision=True
"""Recursive least squares: the steps for a few weights whose inputs may be correlated."""


cdef class Kalman:
    """The covariance of some weights. It does not depend on the targets, so several can share it.

    Each method works on the first `count` weights.
    """

    def __init__(self, size_t size, double variance):
        self.size, self.stored, self._gain = size, Reals(), Reals()
        self.covariance, self.gain = self.stored.hold(size * size), self._gain.hold(size)
        for index in range(size):
            self.reset(index, variance)

    cdef void reset(self, size_t index, double variance) noexcept:
        cdef size_t i
        for i in range(self.size):
            self.covariance[i * self.size + index] = self.covariance[index * self.size + i] = 0
        self.covariance[index * self.size + index] = variance

    cdef void loosen(self, size_t count, double rate, double ceiling) noexcept:
        """Moves each variance that share of the way up to the ceiling, so that none freezes."""
        cdef size_t i
        cdef double* variance
        for i in range(count):
            variance = self.covariance + i * (self.size + 1)
            variance[0] += rate * max(ceiling - variance[0], 0.0)

    cdef void observe(self, const double* inputs, size_t count, double noise) noexcept:
        cdef size_t i, j
        cdef double factor, spread = 0
        cdef double* gain = self.gain
        cdef double* row
        for j in range(count):
            gain[j] = 0
        for i in range(count):
            row, factor = self.covariance + i * self.size, inputs[i]
            if factor:
                for j in range(count):
                    gain[j] += row[j] * factor
        for j in range(count):
            spread += gain[j] * inputs[j]
        cdef double shrink = 1 / (max(spread, 0.0) + noise)
        for i in range(count):
            row, factor = self.covariance + i * self.size, gain[i]
            if factor:
                for j in range(count):
                    row[j] -= (factor * gain[j]) * shrink  # In this order it stays symmetric.
        for j in range(count):
            gain[j] *= shrink
