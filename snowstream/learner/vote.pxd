from libc.stdint cimport int8_t, uint16_t

from snowstream.learner.arithmetic cimport lowest_bit, quad_at_least, quad_load, quad_of
from snowstream.learner.arrays cimport Array
from snowstream.learner.labels cimport Labels
from snowstream.learner.lesson cimport Lesson
from snowstream.learner.voter cimport Voters


cdef enum:
    MAX_SEATS = 32  # A seat is an index into Core.learner_names.
    GUESSED_LABELS = 4
    LEAD_SEATS = 18  # The most seats that settings can ask for.
    LEAD_STEPS = 19  # To a unit of gap. Gaps end at 1 / 0.15, so a lead fits in a byte.


# What is kept of a prediction until its label comes, however much later. It is stored as it lies
# in memory, up to the last seat in use. A label is an index into Core.labels, or NO_LABEL.
cdef packed struct Guess:
    double confidence  # The best label's probability; 0 if there is none.
    float probabilities[GUESSED_LABELS]
    uint16_t labels[GUESSED_LABELS]  # The likeliest, best first.
    # What the learned vote needs to learn from this prediction. All 0 if they are unknown.
    float raw_confidence
    float sharpness
    int8_t leads[LEAD_SEATS]  # By how much each seat put the first label ahead of the second.
    uint16_t picks[MAX_SEATS]  # Each learner's own best label.


cdef class Prediction:
    cdef readonly Py_ssize_t best  # An index into Core.labels, or -1.
    cdef readonly double confidence  # 0 when best is -1.
    cdef int picks[MAX_SEATS]  # Each learner's own best label, or -1.
    cdef size_t seat_count

    cdef size_t label_count
    cdef float* shares  # A label's probability is its share of the total.
    cdef double total
    cdef float* tiebreaks  # Between equal shares. ABSENT for a label that does not compete.
    # The learned vote before its calibration, and what that multiplied the log-odds by.
    cdef float* raw_shares
    cdef double raw_confidence
    cdef float sharpness
    cdef void* _voters  # The Voters whose gaps it was made from, until the network next scores.
    cdef Array _memory

    # Writes up to `count` labels, best first, and returns how many.
    cdef size_t rank(self, size_t count, int* labels, double* probabilities) noexcept nogil
    cpdef list top(self, Py_ssize_t count)
    cpdef list learner_picks(self)
    cdef void summarise(self, Guess* guess) noexcept nogil
    cdef int _clear(self, Labels labels) except -1 nogil


cdef class Vote:
    cdef Labels labels

    cdef int collect(self, Voters voters, Prediction prediction) except -1 nogil
    cdef int decide(self, Voters voters, Prediction prediction) except -1 nogil
    cdef int fit_labels(self) except -1
    cdef int learn(
        self, Voters voters, Prediction prediction, const Guess* served, const Lesson* lesson
    ) except -1 nogil


cdef inline bint beats(Prediction prediction, size_t label, size_t other) noexcept nogil:
    if prediction.shares[label] != prediction.shares[other]:
        return prediction.shares[label] > prediction.shares[other]
    return prediction.tiebreaks[label] > prediction.tiebreaks[other]


cdef inline size_t first_reaching(const float* values, float level) noexcept nogil:
    """One of the values must reach the level."""
    cdef size_t k = 0
    cdef unsigned reaching = quad_at_least(quad_load(values), quad_of(level))
    while not reaching:
        k += 4
        reaching = quad_at_least(quad_load(values + k), quad_of(level))
    return k + lowest_bit(reaching)
