from snowstream.learner.arrays cimport Reals


cdef enum:
    MAX_VOICES = 16


cdef class Blend:
    cdef size_t count
    cdef double* logits
    cdef double* error  # One number: the running mean absolute error.
    cdef double* lessons  # One number.
    cdef double weights[MAX_VOICES]
    cdef readonly Reals stored

    cdef void refresh(self) noexcept
    cdef double mix(self, const double* voices) noexcept
    cdef void learn(self, const double* voices, double truth, double pace) noexcept
