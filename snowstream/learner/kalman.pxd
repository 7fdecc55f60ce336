from snowstream.learner.arrays cimport Reals


cdef class Kalman:
    cdef size_t size
    cdef double* covariance  # `size` rows of `size`.
    cdef double* gain  # After `observe`: each weight's step for a unit of error.
    cdef readonly Reals stored
    cdef Reals _gain

    cdef void reset(self, size_t index, double variance) noexcept
    cdef void loosen(self, size_t count, double rate, double ceiling) noexcept
    cdef void observe(self, const double* inputs, size_t count, double noise) noexcept
