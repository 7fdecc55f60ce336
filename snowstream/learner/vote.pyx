# cython: cdivision=True, boundscheck=False, wraparound=False
"""From the learners' scores to one prediction, by the learned vote or by SNoW's."""

from libc.math cimport sqrt
from libc.string cimport memset

from snowstream.learner.arithmetic cimport (
    ABSENT, Quad, double_exp, lowest_bit, quad_at_least, quad_exp, quad_largest, quad_load,
    quad_max, quad_min, quad_of, quad_store, quad_sum, quad_where_positive,
)
from snowstream.learner.voter cimport Voter

cdef float MAX_GAP = 30
# Gaps level off towards 1 / SQUASH, so that no learner can veto a label on its own.
cdef float SQUASH = 0.15
# Above where a float's exponential underflows.
cdef float MIN_EXPONENT = -60

cdef double LEARNING_RATE = 0.1
cdef double SQUARES_DECAY = 0.998
cdef double SQUARES_FLOOR = 0.001


cdef class Prediction:
    """It stays valid until the network next predicts."""

    def __init__(self, size_t seat_count):
        self.seat_count = seat_count
        self._memory = Array()

    cdef int _clear(self, Labels labels) except -1:
        cdef size_t size = labels.padded_count
        self.shares = <float*>self._memory.fit(2 * size * sizeof(float))
        self.tiebreaks = self.shares + size
        self.label_count = labels.count
        self.best, self.confidence = -1, 0
        memset(self.picks, 0xFF, sizeof(self.picks))
        return 0

    cdef size_t rank(self, size_t count, int* labels, double* probabilities) noexcept:
        cdef size_t label, place, found = 0
        if self.best < 0 or not count:
            return 0
        for label in range(self.label_count):
            if self.tiebreaks[label] <= ABSENT:
                continue
            if found == count and not beats(self, label, labels[found - 1]):
                continue
            found += found < count
            place = found - 1
            while place and beats(self, label, labels[place - 1]):
                labels[place] = labels[place - 1]
                place -= 1
            labels[place] = label
        for place in range(found):
            probabilities[place] = self.shares[labels[place]] / self.total
        return found

    cpdef list top(self, Py_ssize_t count):
        """The index and probability of the best labels that compete, best first."""
        cdef size_t place, wanted = max(0, min(count, <Py_ssize_t>self.label_count))
        cdef Array memory = Array()
        cdef double* probabilities = <double*>memory.fit(wanted * (sizeof(double) + sizeof(int)))
        cdef int* labels = <int*>(probabilities + wanted)
        cdef size_t found = self.rank(wanted, labels, probabilities)
        return [(labels[place], probabilities[place]) for place in range(found)]

    cpdef list learner_picks(self):
        """Each learner's own best label, or -1. A dense one speaks for the first vector."""
        cdef size_t seat
        return [self.picks[seat] for seat in range(self.seat_count)]


cdef inline bint beats(Prediction prediction, size_t label, size_t other) noexcept:
    if prediction.shares[label] != prediction.shares[other]:
        return prediction.shares[label] > prediction.shares[other]
    return prediction.tiebreaks[label] > prediction.tiebreaks[other]


cdef inline size_t first_reaching(const float* values, float level) noexcept:
    """One of the values must reach the level."""
    cdef size_t k = 0
    cdef unsigned reaching = quad_at_least(quad_load(values), quad_of(level))
    while not reaching:
        k += 4
        reaching = quad_at_least(quad_load(values + k), quad_of(level))
    return k + lowest_bit(reaching)


cdef int hear(list voters, Labels labels, Prediction prediction) except -1:
    """Strikes out the scores of labels that do not compete, and finds each voter's pick and gaps."""
    cdef size_t k, size = labels.padded_count
    cdef Voter voter
    cdef Quad score, best, gap, stretch
    cdef float top
    cdef float* scores
    cdef float* gaps
    prediction._clear(labels)
    for voter in voters:
        scores, gaps = voter.scores, voter.gaps
        best, stretch = quad_of(ABSENT), quad_of(voter.stretch)
        for k in range(0, size, 4):
            score = quad_min(quad_load(labels.ceilings + k), quad_load(voter.ceilings + k))
            score = quad_min(quad_load(scores + k), score)
            quad_store(scores + k, score)
            best = quad_max(best, score)
        top = quad_largest(best)
        if top > ABSENT and prediction.picks[voter.seat] < 0:
            prediction.picks[voter.seat] = first_reaching(scores, top)
        for k in range(0, size, 4):
            gap = quad_max(quad_load(scores + k) - quad_of(top), quad_of(-MAX_GAP)) * stretch
            quad_store(gaps + k, gap / (quad_of(1) - gap * quad_of(SQUASH)))
    return 0


cdef int decide_by_softmax(list voters, Labels labels, Prediction prediction) except -1:
    cdef size_t k, size = labels.padded_count
    cdef float* logits = prediction.tiebreaks
    cdef float* shares = prediction.shares
    cdef float* gaps
    cdef Voter voter
    cdef Quad weight, share, best = quad_of(ABSENT)
    for k in range(0, size, 4):
        quad_store(logits + k, quad_min(quad_load(labels.ceilings + k), quad_of(0)))
    for voter in voters:
        weight, gaps = quad_of(voter.say.weight), voter.gaps
        for k in range(0, size, 4):
            quad_store(logits + k, quad_load(logits + k) + weight * quad_load(gaps + k))
    for k in range(0, size, 4):
        best = quad_max(best, quad_load(logits + k))
    cdef float top = quad_largest(best)
    if top <= ABSENT:
        return 0
    cdef double total = 0
    for k in range(0, size, 4):
        share = quad_exp(quad_max(quad_load(logits + k) - quad_of(top), quad_of(MIN_EXPONENT)))
        quad_store(shares + k, quad_where_positive(quad_load(labels.ceilings + k), share))
        total += (<double>shares[k] + shares[k + 1]) + (<double>shares[k + 2] + shares[k + 3])
    prediction.total = total
    prediction.best = first_reaching(logits, top)
    prediction.confidence = 1 / total
    return 0


cdef int learn_weights(list voters, Prediction prediction, size_t truth) except -1:
    """One step on the log loss, for each voter's weight."""
    cdef size_t k
    cdef Voter voter
    cdef Quad expected
    cdef double slope
    for voter in voters:
        expected = quad_of(0)
        for k in range(0, prediction.label_count, 4):
            expected = expected + quad_load(prediction.shares + k) * quad_load(voter.gaps + k)
        slope = quad_sum(expected) * prediction.confidence - voter.gaps[truth]
        voter.say.squares = SQUARES_DECAY * voter.say.squares + slope * slope
        voter.say.weight = max(
            0.0, voter.say.weight - LEARNING_RATE * slope / sqrt(voter.say.squares + SQUARES_FLOOR)
        )
    return 0


cdef int decide_as_snow(list voters, Labels labels, Prediction prediction) except -1:
    cdef size_t k, count = labels.count
    cdef Array memory = Array()
    cdef double* outputs = <double*>memory.fit(3 * count * sizeof(double))
    cdef double* activations = outputs + count
    cdef double* confidences = activations + count
    cdef double top = 0
    for voter in voters:
        add_outputs(voter, outputs, activations, confidences)
    for k in range(count):
        if confidences[k]:
            outputs[k] /= confidences[k]
            top = max(top, outputs[k])
    prediction.total = 0
    for k in range(count):
        prediction.shares[k], prediction.tiebreaks[k] = 0, ABSENT
        if confidences[k]:
            prediction.shares[k] = outputs[k] / top if top else 1
            prediction.tiebreaks[k] = activations[k] / confidences[k]
            prediction.total += prediction.shares[k]
            if prediction.best < 0 or beats(prediction, k, prediction.best):
                prediction.best = k
    if prediction.best >= 0:
        prediction.confidence = prediction.shares[prediction.best] / prediction.total
    return 0


cdef void add_outputs(
    Voter voter, double* outputs, double* activations, double* confidences
) noexcept:
    """A node's output is its sigmoid. Without a threshold, it is its posterior over the labels."""
    cdef size_t k
    cdef double output, confidence, top = ABSENT, total = 0
    if not voter.has_threshold:
        for k in range(voter.label_count):
            top = max(top, <double>voter.scores[k])
        for k in range(voter.label_count):
            total += double_exp(voter.scores[k] - top)
    for k in range(voter.label_count):
        if voter.scores[k] <= ABSENT:
            continue
        if voter.has_threshold:
            output = 1 / (1 + double_exp(<double>voter.threshold - voter.scores[k]))
        else:
            output = double_exp(voter.scores[k] - top) / total
        confidence = voter.confidence(k)
        outputs[k] += confidence * output
        activations[k] += confidence * voter.scores[k]
        confidences[k] += confidence
