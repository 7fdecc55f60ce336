from snowstream.learner.arrays cimport Array
from snowstream.learner.labels cimport Labels


cdef enum:
    MAX_SEATS = 32  # Above MAX_LEARNERS and the dense learners together.


cdef class Prediction:
    cdef readonly Py_ssize_t best  # An index into Core.labels, or -1.
    cdef readonly double confidence  # 0 when best is -1.
    cdef int picks[MAX_SEATS]  # Each learner's own best label, or -1.
    cdef size_t seat_count

    cdef size_t label_count
    cdef float* shares  # A label's probability is its share of the total.
    cdef double total
    cdef float* tiebreaks  # Between equal shares. ABSENT for a label that does not compete.
    cdef Array _memory

    # Writes up to `count` labels, best first, and returns how many. Either array may hold `count`.
    cdef size_t rank(self, size_t count, int* labels, double* probabilities) noexcept
    cpdef list top(self, Py_ssize_t count)
    cpdef list learner_picks(self)
    cdef int _clear(self, Labels labels) except -1


cdef int hear(list voters, Labels labels, Prediction prediction) except -1
cdef int decide_by_softmax(list voters, Labels labels, Prediction prediction) except -1
cdef int decide_as_snow(list voters, Labels labels, Prediction prediction) except -1
cdef int learn_weights(list voters, Prediction prediction, size_t truth) except -1
