from snowstream.learner.arrays cimport Reals
from snowstream.learner.example cimport Example
from snowstream.learner.kalman cimport Kalman
from snowstream.learner.table cimport Table


cdef enum:
    # The constant, and the first numeric fields. The cost is the square of those in use.
    MAX_COLUMNS = 33
    # A model learns the label itself, and its logarithm.
    PLAIN = 0
    LOGARITHM = 1
    TARGETS = 2


cdef struct Column:
    double key  # The top 52 bits of the field's, and 1 more. 0 in a free column.
    double last_learned
    double mean, deviation  # The scale that the weights are in.
    double weights[TARGETS]


cdef class LeastSquares:
    cdef Table scales
    cdef Column* columns
    cdef Kalman kalman
    cdef Reals _columns
    # Of the example last predicted.
    cdef double inputs[MAX_COLUMNS]
    cdef Py_ssize_t fields[MAX_COLUMNS]  # Indexes into the example's, or -1.
    cdef double values[TARGETS]
    cdef bint has_strangers  # It has numbers without a column.

    cdef size_t column_count(self) noexcept
    cdef void predict(self, Example example) noexcept
    cdef void learn(self, const double* errors, double weight, double recovery) noexcept
    cdef void follow_scales(self, Example example, double now) noexcept
    cdef size_t _find(self, double key, size_t hint, size_t count) noexcept
