# cython: cdivision=True
"""`vote: learned`: a softmax over the voters' weighted gaps, and then a calibration of it."""

from libc.math cimport sqrt

from snowstream.learner.arithmetic cimport (
    ABSENT, Quad, quad_exp, quad_largest, quad_load, quad_max, quad_min, quad_of, quad_store,
    quad_sum, quad_where_positive,
)
from snowstream.learner.arrays cimport Floats
from snowstream.learner.lesson cimport Lesson
from snowstream.learner.vote cimport Prediction, Vote, first_reaching
from snowstream.learner.voter cimport Voter, VoteWeight

# Above where a float's exponential underflows.
cdef float MIN_EXPONENT = -60

# Of the voters' weights.
cdef double WEIGHT_RATE = 0.1
cdef double WEIGHT_SQUARES_DECAY = 0.998
cdef double WEIGHT_SQUARES_FLOOR = 0.001

# Of the sharpness. It is piecewise linear in the softmax's confidence, because one softmax cannot
# be right at both ends: where labels are noisy, or where some examples hold no clue.
cdef enum:
    SEGMENTS = 4
cdef float SHARPNESS_RATE = 0.15
cdef float SHARPNESS_SQUARES_DECAY = 0.999
cdef float SHARPNESS_SQUARES_FLOOR = 0.5
cdef float MIN_SHARPNESS = 0.125
cdef float MAX_SHARPNESS = 4


cdef class LearnedVote(Vote):
    """A vote that learns each voter's weight, and how to calibrate its own confidence."""

    cdef float* sharpnesses  # At the segments' ends.
    cdef float* squares
    cdef Floats _sharpnesses, _squares

    def __init__(self, labels):
        super().__init__(labels)
        self._sharpnesses = Floats(MIN_SHARPNESS, MAX_SHARPNESS)
        self._squares = Floats(0, 2 / (1 - SHARPNESS_SQUARES_DECAY))
        self.sharpnesses = self._sharpnesses.hold(SEGMENTS + 1)
        self.squares = self._squares.hold(SEGMENTS + 1)
        for knot in range(SEGMENTS + 1):
            self.sharpnesses[knot] = 1

    def arrays(self):
        return {"vote.sharpnesses": self._sharpnesses, "vote.squares": self._squares}

    cdef int decide(self, list voters, Prediction prediction) except -1:
        cdef float* logits = prediction.tiebreaks
        cdef float top = self.add_gaps(voters, logits)
        if top <= ABSENT:
            return 0
        prediction.best = first_reaching(logits, top)
        prediction.raw_confidence = 1 / self.exponentiate(logits, top, 1, prediction.raw_shares)

        cdef float beyond
        cdef size_t knot = knot_below(prediction.raw_confidence, &beyond)
        prediction.sharpness = (
            (1 - beyond) * self.sharpnesses[knot] + beyond * self.sharpnesses[knot + 1]
        )
        prediction.total = self.exponentiate(logits, top, prediction.sharpness, prediction.shares)
        prediction.confidence = 1 / prediction.total
        return 0

    cdef inline float add_gaps(self, list voters, float* logits) noexcept:
        """Returns the highest logit."""
        cdef size_t k, size = self.labels.padded_count
        cdef float* gaps
        cdef Quad weight, best = quad_of(ABSENT)
        for k in range(0, size, 4):
            quad_store(logits + k, quad_min(quad_load(self.labels.mask + k), quad_of(0)))
        for voter in voters:
            weight, gaps = quad_of((<Voter>voter).vote_weight.value), (<Voter>voter).gaps
            for k in range(0, size, 4):
                quad_store(logits + k, quad_load(logits + k) + weight * quad_load(gaps + k))
        for k in range(0, size, 4):
            best = quad_max(best, quad_load(logits + k))
        return quad_largest(best)

    cdef inline double exponentiate(
        self, float* logits, float top, float sharpness, float* shares
    ) noexcept:
        """The best label's share is 1. Returns the total."""
        cdef size_t k
        cdef float* mask = self.labels.mask
        cdef Quad exponent
        cdef double total = 0
        for k in range(0, self.labels.padded_count, 4):
            exponent = (quad_load(logits + k) - quad_of(top)) * quad_of(sharpness)
            exponent = quad_max(exponent, quad_of(MIN_EXPONENT))
            quad_store(shares + k, quad_where_positive(quad_load(mask + k), quad_exp(exponent)))
            total += (<double>shares[k] + shares[k + 1]) + (<double>shares[k + 2] + shares[k + 3])
        return total

    cdef int learn(self, list voters, Prediction prediction, const Lesson* lesson) except -1:
        if prediction.best < 0:
            return 0
        cdef float beyond, error = (<size_t>prediction.best == lesson.truth) - prediction.confidence
        cdef size_t knot = knot_below(prediction.raw_confidence, &beyond)
        self.sharpen(knot, error * (1 - beyond))
        self.sharpen(knot + 1, error * beyond)
        if self.labels.competes(lesson.truth):
            for voter in voters:
                update_vote_weight(<Voter>voter, prediction, lesson.truth)
        return 0

    cdef inline void sharpen(self, size_t knot, float error) noexcept:
        self.squares[knot] = SHARPNESS_SQUARES_DECAY * self.squares[knot] + error * error
        cdef float step = error / sqrt(self.squares[knot] + SHARPNESS_SQUARES_FLOOR)
        cdef float sharpness = self.sharpnesses[knot] * (1 + SHARPNESS_RATE * step)
        self.sharpnesses[knot] = max(MIN_SHARPNESS, min(sharpness, MAX_SHARPNESS))


cdef inline size_t knot_below(double confidence, float* beyond) noexcept:
    """Also gives how far the confidence lies towards the next knot, from 0 to 1."""
    cdef int knot = min(<int>(confidence * SEGMENTS), <int>SEGMENTS - 1)
    beyond[0] = confidence * SEGMENTS - knot
    return knot


cdef inline void update_vote_weight(Voter voter, Prediction prediction, size_t truth) noexcept:
    """One step on the softmax's log loss."""
    cdef size_t k
    cdef Quad expected = quad_of(0)
    for k in range(0, prediction.label_count, 4):
        expected = expected + quad_load(prediction.raw_shares + k) * quad_load(voter.gaps + k)
    cdef double slope = quad_sum(expected) * prediction.raw_confidence - voter.gaps[truth]
    cdef VoteWeight* weight = voter.vote_weight
    weight.squares = WEIGHT_SQUARES_DECAY * weight.squares + slope * slope
    cdef double step = WEIGHT_RATE * slope / sqrt(weight.squares + WEIGHT_SQUARES_FLOOR)
    weight.value = max(0.0, weight.value - step)
