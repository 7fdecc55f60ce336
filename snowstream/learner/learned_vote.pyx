# cython: cdivision=True
"""`vote: learned`: a softmax over the voters' weighted gaps, and then a calibration of it."""

from libc.math cimport sqrt

from snowstream.learner.arithmetic cimport (
    ABSENT, Quad, double_exp, double_log, quad_exp, quad_largest, quad_load, quad_max, quad_min,
    quad_of, quad_store, quad_sum, quad_where_positive,
)
from snowstream.learner.arrays cimport Floats
from snowstream.learner.lesson cimport Lesson
from snowstream.learner.table cimport NO_LABEL
from snowstream.learner.vote cimport (
    GUESSED_LABELS, LEAD_STEPS, Guess, Prediction, Vote, first_reaching,
)
from snowstream.learner.voter cimport Voter, Voters, VoteWeight

from snowstream.learner.settings import MAX_IMPORTANCE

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

# Of both kinds of squares. A lesson adds at most their sum so far and this much, which no lesson of
# weight 1 reaches. So one heavy example does not freeze the vote.
cdef double MAX_SQUARES_JUMP = 100
cdef double MAX_SQUARES = 1e18

# Of the labels' offsets. The curvature is bounded, so that an offset goes on following its label.
cdef float MAX_OFFSET = 30
cdef float FIRST_CURVATURE = 20
cdef float MAX_CURVATURE = 200  # Times the lesson's weight, if that is above 1.
cdef float CURVATURE_DECAY = 0.99  # Of one that heavier lessons have left above the bound.

# The rivals of a label with this share are rare.
cdef double DOMINANT_SHARE = 0.9

# Of the handicaps. A running label may be missed a little less than usual, since it does learn.
cdef float HANDICAP_RATE = 0.3
cdef float HANDICAP_DECAY = 0.97
cdef float HANDICAP_DROP = 1e-4  # So that it ends at 0.
cdef float MISS_SHARE = 0.8
cdef float MISS_RATE_STEP = 0.03


cdef class LearnedVote(Vote):
    """A vote that learns each voter's weight, each label's offset, and its own calibration."""

    cdef float* sharpnesses  # At the segments' ends.
    cdef float* squares
    cdef float* offsets  # For each label: what is added to its logit,
    cdef float* curvatures  # and the evidence that this rests on.
    cdef float* handicaps  # What is taken off its logit while it runs,
    cdef float* miss_rates  # and how often it is usually missed.
    cdef Floats _sharpnesses, _squares, _offsets, _curvatures, _handicaps, _miss_rates

    def __init__(self, labels):
        super().__init__(labels)
        self._sharpnesses = Floats(MIN_SHARPNESS, MAX_SHARPNESS)
        self._squares = Floats(0, MAX_SQUARES)
        self._offsets = Floats(-MAX_OFFSET, MAX_OFFSET)
        self._curvatures = Floats(0, MAX_CURVATURE * MAX_IMPORTANCE)
        self._handicaps, self._miss_rates = Floats(0, MAX_OFFSET), Floats(0, 1)
        self.sharpnesses = self._sharpnesses.hold(SEGMENTS + 1)
        self.squares = self._squares.hold(SEGMENTS + 1)
        for knot in range(SEGMENTS + 1):
            self.sharpnesses[knot] = 1

    def arrays(self):
        return {"vote.sharpnesses": self._sharpnesses, "vote.squares": self._squares}

    def optional_arrays(self):
        return {
            "vote.offsets": self._offsets,
            "vote.curvatures": self._curvatures,
            "vote.handicaps": self._handicaps,
            "vote.miss_rates": self._miss_rates,
        }

    cdef int fit_labels(self) except -1:
        self.offsets = self._offsets.hold(self.labels.padded_count)
        self.curvatures = self._curvatures.hold(self.labels.padded_count)
        self.handicaps = self._handicaps.hold(self.labels.padded_count)
        self.miss_rates = self._miss_rates.hold(self.labels.padded_count)
        return 0

    cdef int decide(self, Voters voters, Prediction prediction) except -1 nogil:
        cdef float* logits = prediction.tiebreaks
        cdef float top = self.add_gaps(voters, logits)
        if top <= ABSENT:
            return 0
        prediction.best = first_reaching(logits, top)
        prediction.raw_confidence = 1 / self.exponentiate(logits, top, 1, prediction.raw_shares)
        prediction.sharpness = self.sharpness_at(prediction.raw_confidence)
        prediction.total = self.exponentiate(logits, top, prediction.sharpness, prediction.shares)
        prediction.confidence = 1 / prediction.total
        return 0

    cdef inline float add_gaps(self, Voters voters, float* logits) noexcept nogil:
        """Returns the highest logit."""
        cdef size_t k, size = self.labels.padded_count
        cdef void* voter
        cdef float* gaps
        cdef Quad start, weight, best = quad_of(ABSENT)
        for k in range(0, size, 4):
            start = quad_load(self.offsets + k) - quad_load(self.handicaps + k)
            quad_store(logits + k, quad_min(quad_load(self.labels.mask + k), start))
        for voter in voters.each[:voters.count]:
            weight, gaps = quad_of((<Voter>voter).vote_weight.value), (<Voter>voter).gaps
            for k in range(0, size, 4):
                quad_store(logits + k, quad_load(logits + k) + weight * quad_load(gaps + k))
        for k in range(0, size, 4):
            best = quad_max(best, quad_load(logits + k))
        return quad_largest(best)

    cdef inline double exponentiate(
        self, float* logits, float top, float sharpness, float* shares
    ) noexcept nogil:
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

    cdef int learn(
        self, Voters voters, Prediction prediction, const Guess* served, const Lesson* lesson
    ) except -1 nogil:
        if served != NULL and served.sharpness > 0:
            self.learn_served(voters, served, lesson)
        elif prediction.best >= 0 and not lesson.is_after_run:
            self.learn_fresh(voters, prediction, lesson)
        if self.labels.competes(lesson.truth):
            self.hold_recall(<size_t>prediction.best != lesson.truth, lesson)
        return 0

    cdef void hold_recall(self, bint is_missed, const Lesson* lesson) noexcept nogil:
        """In a long run, a handicap keeps the label missed about as often as it usually is.

        Rehearsal cannot stop new features from all going to the running label. That shows as a
        recall too good to be true, which the other labels pay for.
        """
        cdef size_t k, truth = lesson.truth
        cdef Quad left
        cdef float handicap = self.handicaps[truth]
        for k in range(0, self.labels.padded_count, 4):
            left = quad_load(self.handicaps + k) * quad_of(HANDICAP_DECAY) - quad_of(HANDICAP_DROP)
            quad_store(self.handicaps + k, quad_max(left, quad_of(0)))
        if lesson.is_in_run:
            handicap += HANDICAP_RATE * (MISS_SHARE * self.miss_rates[truth] - is_missed)
            self.handicaps[truth] = max(0, min(handicap, MAX_OFFSET))
        elif not lesson.is_after_run:
            self.miss_rates[truth] += MISS_RATE_STEP * (is_missed - self.miss_rates[truth])

    cdef void learn_fresh(
        self, Voters voters, Prediction prediction, const Lesson* lesson
    ) noexcept nogil:
        cdef size_t k, truth = lesson.truth
        cdef void* voter
        cdef Quad shares
        cdef float error = (<size_t>prediction.best == truth) - prediction.confidence
        self.calibrate(prediction.raw_confidence, error, lesson)
        if not self.labels.competes(truth):
            return
        for voter in voters.each[:voters.count]:
            update_vote_weight(<Voter>voter, slope_of(<Voter>voter, prediction, truth), lesson)
        cdef Quad raw_confidence = quad_of(prediction.raw_confidence)
        for k in range(0, self.labels.padded_count, 4):
            shares = quad_load(prediction.raw_shares + k) * raw_confidence
            self.shift(k, shares, one_at(truth - k) - shares, lesson)

    cdef void learn_served(
        self, Voters voters, const Guess* served, const Lesson* lesson
    ) noexcept nogil:
        """The served leads are weighed by the vote as it is now. Otherwise a batch of late labels
        would correct the same error once for each of them."""
        cdef size_t first = served.labels[0], second = served.labels[1]
        if max(first, second) >= self.labels.count or first == second:
            return  # One of them has been dropped, or they were merged.
        cdef float confidence = resharpened(served, self.sharpness_at(served.raw_confidence))
        cdef double larger_share = max(self.labels.share(first), self.labels.share(second))
        cdef bint is_rare = larger_share >= DOMINANT_SHARE
        # A run of a common label is right about as often as any, so it hardly swings the sharpness.
        cdef Lesson paced = lesson[0]
        paced.pace = lesson.pace if is_rare else 1
        self.calibrate(served.raw_confidence, (first == lesson.truth) - confidence, &paced)
        if lesson.truth != first and lesson.truth != second:
            return
        # A long run would pull the weights its way. But a rare label may have no other lessons.
        if lesson.is_after_run and not is_rare:
            return
        cdef void* voter
        cdef double lead = self.offsets[first] - self.offsets[second]
        for voter in voters.each[:voters.count]:
            lead += (<Voter>voter).vote_weight.value * lead_of(<Voter>voter, served)
        cdef double share = 1 / (1 + double_exp(max(-60.0, min(-lead, 60.0))))
        cdef double excess = share - (first == lesson.truth)
        for voter in voters.each[:voters.count]:
            update_vote_weight(<Voter>voter, excess * lead_of(<Voter>voter, served), lesson)
        cdef Quad one = one_at(first & 3), other = one_at(second & 3)
        self.shift(first - (first & 3), one * quad_of(share), one * quad_of(-excess), lesson)
        self.shift(second - (second & 3), other * quad_of(share), other * quad_of(excess), lesson)

    cdef inline float sharpness_at(self, double raw_confidence) noexcept nogil:
        cdef float beyond
        cdef size_t knot = knot_below(raw_confidence, &beyond)
        return (1 - beyond) * self.sharpnesses[knot] + beyond * self.sharpnesses[knot + 1]

    cdef inline void calibrate(
        self, double raw_confidence, float error, const Lesson* lesson
    ) noexcept nogil:
        cdef float beyond
        cdef size_t knot = knot_below(raw_confidence, &beyond)
        self.sharpen(knot, error * (1 - beyond), lesson)
        self.sharpen(knot + 1, error * beyond, lesson)

    cdef inline void sharpen(self, size_t knot, float error, const Lesson* lesson) noexcept nogil:
        cdef double squares = self.squares[knot]
        cdef double step = scaled_step(
            error, &squares, SHARPNESS_SQUARES_DECAY, SHARPNESS_SQUARES_FLOOR, lesson
        )
        cdef float sharpness = self.sharpnesses[knot] * (1 + SHARPNESS_RATE * step)
        self.squares[knot] = squares
        self.sharpnesses[knot] = max(MIN_SHARPNESS, min(sharpness, MAX_SHARPNESS))

    cdef inline void shift(
        self, size_t k, Quad shares, Quad errors, const Lesson* lesson
    ) noexcept nogil:
        """A damped Newton step on the log loss, for the offsets of four labels."""
        cdef Quad weight = quad_of(lesson.weight), pull = weight * errors
        cdef Quad spread = shares * (quad_of(1) - shares)
        cdef Quad curvature = quad_load(self.curvatures + k) + weight * spread
        cdef Quad damping = quad_of(FIRST_CURVATURE) + quad_max(pull, quad_of(0) - pull)
        cdef Quad offset = quad_load(self.offsets + k)
        offset = offset + quad_of(lesson.pace) * pull / (curvature + damping)
        offset = quad_max(quad_of(-MAX_OFFSET), quad_min(offset, quad_of(MAX_OFFSET)))
        quad_store(self.offsets + k, offset)
        cdef Quad most = quad_of(MAX_CURVATURE) * quad_max(weight, quad_of(1))
        most = quad_max(most, quad_load(self.curvatures + k) * quad_of(CURVATURE_DECAY))
        quad_store(self.curvatures + k, quad_min(curvature, most))


cdef inline size_t knot_below(double confidence, float* beyond) noexcept nogil:
    """Also gives how far the confidence lies towards the next knot, from 0 to 1."""
    cdef int knot = min(<int>(confidence * SEGMENTS), <int>SEGMENTS - 1)
    beyond[0] = confidence * SEGMENTS - knot
    return knot


cdef float[8] ONE_IN_THE_MIDDLE = [0, 0, 0, 0, 1, 0, 0, 0]


cdef inline Quad one_at(size_t place) noexcept nogil:
    """All 0 if the place is not one of the four."""
    return quad_load(&ONE_IN_THE_MIDDLE[4 - place if place < 4 else 0])


cdef inline double lead_of(Voter voter, const Guess* served) noexcept nogil:
    return served.leads[voter.seat] / <double>LEAD_STEPS


cdef inline float resharpened(const Guess* served, float sharpness) noexcept nogil:
    """The served confidence under another sharpness. The labels that the guess does not list are
    taken to be as likely as the last that it does."""
    cdef size_t i
    cdef double ratio, share = 0, total = 1, rest = 1 / served.confidence - 1
    for i in range(1, GUESSED_LABELS):
        ratio = served.probabilities[i] / served.confidence
        if not ratio > 0:
            return 1 / total
        share = double_exp(max(double_log(ratio) * sharpness / served.sharpness, MIN_EXPONENT))
        total += share
        rest -= ratio
    return 1 / (total + share * max(0.0, min(rest / ratio, <double>NO_LABEL)))


cdef inline double slope_of(Voter voter, Prediction prediction, size_t truth) noexcept nogil:
    """Of the softmax's log loss, in the voter's weight."""
    cdef size_t k
    cdef Quad expected = quad_of(0)
    for k in range(0, prediction.label_count, 4):
        expected = expected + quad_load(prediction.raw_shares + k) * quad_load(voter.gaps + k)
    return quad_sum(expected) * prediction.raw_confidence - voter.gaps[truth]


cdef inline void update_vote_weight(Voter voter, double slope, const Lesson* lesson) noexcept nogil:
    cdef VoteWeight* weight = voter.vote_weight
    cdef double step = scaled_step(
        slope, &weight.squares, WEIGHT_SQUARES_DECAY, WEIGHT_SQUARES_FLOOR, lesson
    )
    weight.value = max(0.0, weight.value - WEIGHT_RATE * step)


cdef inline double scaled_step(
    double slope, double* squares, double decay, double floor, const Lesson* lesson
) noexcept nogil:
    """RMSProp: the weighted slope over the root of its decayed squares, so at most 1.

    A dominant label's examples hardly age the squares, which thus span many of a rare label's.
    """
    slope *= lesson.weight
    cdef double before = squares[0] * (1 - (1 - decay) * lesson.rarity)
    squares[0] = min(before + min(slope * slope, before + MAX_SQUARES_JUMP), MAX_SQUARES)
    return lesson.pace * slope / sqrt(before + slope * slope + floor)
