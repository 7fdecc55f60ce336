# cython: cdivision=True
"""The vote for tags: a logistic regression from the voters' scores to each tag's probability."""

from libc.string cimport memset

from snowstream.learner.arithmetic cimport (
    ABSENT, Quad, double_exp, double_log, float_max, float_min, quad_exp, quad_from_doubles,
    quad_load, quad_log, quad_max, quad_min, quad_of, quad_store, quad_where_positive,
)
from snowstream.learner.arrays cimport Floats
from snowstream.learner.chance cimport chance
from snowstream.learner.labels cimport Labels
from snowstream.learner.margin cimport MarginLearner
from snowstream.learner.vote cimport MAX_SEATS, Prediction

from snowstream.learner import forest_view

cdef type ForestVoter = forest_view.ForestVoter

# Where AROW and passive-aggressive nodes are undecided, so that a node without links says no.
cdef float MARGIN_THRESHOLD = 0.5
# Of the binary voters together.
cdef double FIRST_WEIGHT = 2.5
# Of a shared weight; it recovers this much of the way with each example.
cdef double PRIOR_VARIANCE = 0.3
cdef double RECOVERY = 1e-5
# A tag's own offsets take steps of one over their curvature.
cdef double FIRST_CURVATURE = 15
cdef double MAX_CURVATURE = 300
# In errors. It bounds the step after a confident mistake.
cdef double MIN_CURVATURE = 0.05
# In and after a run of one tag, the shared weights learn this slowly, and the offsets stand.
cdef double PACE_IN_RUN = 0.1
# These bring gaps and the prior, and the activations of Winnows, to the size of a margin.
cdef float GAP_SCALE = 0.25
cdef float THRESHOLD_SCALE = 0.5
# A voter's input levels off here, so that none has a veto.
cdef float MAX_INPUT = 3
cdef float MAX_LOGIT = 16
cdef float MAX_OFFSET = 30
# A false tag that was less likely than this is learned from at random, and then counts for more.
cdef double SAMPLED_BELOW = 0.05
# Far above the draws of rehearsal.
cdef uint64_t FIRST_DRAW = 1 << 20


cdef bint is_binary(Voter voter) noexcept:
    """Whether each of its nodes says yes or no by itself. Other voters only rank the tags."""
    return voter.has_threshold or isinstance(voter, MarginLearner)


cdef float neutral_score(Voter voter) noexcept:
    """The score at which a binary voter's node is undecided."""
    return voter.threshold if voter.has_threshold else MARGIN_THRESHOLD


# How a voter's numbers become an input: less the origin, times the scale, and within the bounds.
cdef struct Reading:
    const float* values
    float origin, scale, lowest, highest


cdef inline Reading reading_of(Voter voter) noexcept:
    """A forest's score is a share of neighbours. Any other that only ranks gives its gap."""
    if is_binary(voter):
        scale = THRESHOLD_SCALE if voter.has_threshold else 1
        return Reading(voter.scores, neutral_score(voter), scale, -MAX_INPUT, MAX_INPUT)
    if type(voter) is ForestVoter:
        return Reading(voter.scores, 0, GAP_SCALE, 0, MAX_INPUT)
    return Reading(voter.gaps, 0, GAP_SCALE, -MAX_INPUT, 0)


cdef inline void add_inputs(Reading reading, float* inputs, size_t size) noexcept:
    cdef size_t k
    cdef Quad value
    for k in range(0, size, 4):
        value = (quad_load(reading.values + k) - quad_of(reading.origin)) * quad_of(reading.scale)
        value = quad_min(quad_max(value, quad_of(reading.lowest)), quad_of(reading.highest))
        quad_store(inputs + k, quad_load(inputs + k) + value)


cdef float input_of(Voter voter, size_t label) noexcept:
    cdef Reading reading = reading_of(voter)
    cdef float value = (reading.values[label] - reading.origin) * reading.scale
    return float_min(float_max(value, reading.lowest), reading.highest)


cdef class TagVote(Vote):
    """Each input has a weight that all tags share, so a new tag starts well calibrated, and for
    each tag an offset to that weight."""

    def __init__(self, Labels labels, list voters, size_t seat_count, bint is_learned):
        cdef Voter voter
        super().__init__(labels)
        self.is_learned, self.input_count = is_learned, FIRST_SEAT + seat_count
        self.kalman, self._weights = Kalman(self.input_count, PRIOR_VARIANCE), Reals()
        self.weights = self._weights.hold(self.input_count)
        binary = [voter for voter in voters if is_binary(voter)]
        for voter in binary:
            self.weights[FIRST_SEAT + voter.seat] = FIRST_WEIGHT / len(binary)
        self.weights[PRIOR] = 1
        self._offsets = [Floats(-MAX_OFFSET, MAX_OFFSET) for _ in range(self.input_count)]
        self._curvatures = [Floats(0, 1e6) for _ in range(self.input_count)]
        self._memory = Array()

    def arrays(self):
        return {"tags.weights": self._weights, "tags.covariance": self.kalman.stored}

    def optional_arrays(self):
        kinds = {"offsets": self._offsets, "curvatures": self._curvatures}
        return {f"tags.{i}.{kind}": x for kind in kinds for i, x in enumerate(kinds[kind])}

    cdef int fit_labels(self) except -1:
        cdef size_t size = self.labels.padded_count
        for values in self._offsets + self._curvatures:
            (<Floats>values).hold(size)
        self.inputs = <float*>self._memory.fit((self.input_count + 2) * size * sizeof(float))
        self.logits = self.inputs + self.input_count * size
        self.probabilities = self.logits + size
        return 0

    cdef int decide(self, Voters voters, Prediction prediction) except -1 with gil:
        cdef size_t i, k, size = self.labels.padded_count
        cdef float* offsets
        cdef Quad logit, odds
        self._read(voters)
        memset(self.logits, 0, size * sizeof(float))
        for i in range(self.input_count):
            offsets = <float*>(<Floats>self._offsets[i]).data
            for k in range(0, size, 4):
                logit = quad_load(offsets + k) + quad_of(self.weights[i])
                logit = logit * quad_load(self.inputs + i * size + k)
                quad_store(self.logits + k, quad_load(self.logits + k) + logit)
        if not self.is_learned:
            self._average_nodes(voters)
        for k in range(0, size, 4):
            logit = quad_max(quad_load(self.logits + k), quad_of(-MAX_LOGIT))
            logit = quad_min(logit, quad_of(MAX_LOGIT))
            quad_store(self.logits + k, logit)
            odds = quad_exp(logit - quad_of(MAX_LOGIT))
            odds = odds / (odds + quad_exp(quad_of(-MAX_LOGIT)))
            odds = quad_where_positive(quad_from_doubles(self.labels.positives + k), odds)
            odds = quad_where_positive(quad_load(self.labels.mask + k), odds)
            quad_store(self.probabilities + k, odds)
        self.probabilities[UNTAGGED] = 0
        return 0

    cdef void _read(self, Voters voters) noexcept:
        cdef size_t k, size = self.labels.padded_count
        cdef float* inputs = self.inputs
        cdef Reading gaps
        cdef Quad share, unit = quad_of(1 / (self.labels.total[0] + 1))
        cdef void* each
        cdef Voter voter
        cdef bint has_rivalry = False
        memset(inputs, 0, self.input_count * size * sizeof(float))
        for k in range(0, size, 4):
            share = (quad_from_doubles(self.labels.positives + k) + quad_of(0.5)) * unit
            quad_store(inputs + CONSTANT * size + k, quad_of(1))
            quad_store(inputs + PRIOR * size + k, quad_log(share) * quad_of(GAP_SCALE))
        for each in voters.each[:voters.count]:
            voter = <Voter>each
            add_inputs(reading_of(voter), inputs + (FIRST_SEAT + voter.seat) * size, size)
            if not has_rivalry and isinstance(voter, MarginLearner):
                has_rivalry = True
                gaps = Reading(voter.gaps, 0, GAP_SCALE, -MAX_INPUT, 0)
                add_inputs(gaps, inputs + RIVALRY * size, size)

    cdef void _average_nodes(self, Voters voters) noexcept:
        """SNoW's vote: the mean of the nodes' sigmoids, by their cloud confidences."""
        cdef size_t k
        cdef double yes, no, output
        cdef void* each
        cdef Voter voter
        for k in range(self.labels.count):
            yes = no = 1e-300
            for each in voters.each[:voters.count]:
                voter = <Voter>each
                if voter.scores[k] > ABSENT:
                    output = input_of(voter, k)
                    if is_binary(voter):
                        output = voter.scores[k] - neutral_score(voter)
                    yes += voter.confidence(k) / (1 + double_exp(-output))
                    no += voter.confidence(k) / (1 + double_exp(output))
            self.logits[k] = double_log(yes) - double_log(no) if no > 1e-300 or yes > no else ABSENT

    cdef void publish(self, Voters voters) noexcept:
        """Gives each voter its weight in a class's terms, which a forest and listings read."""
        cdef void* each
        cdef Voter voter
        for each in voters.each[:voters.count]:
            voter = <Voter>each
            weight = max(self.weights[FIRST_SEAT + voter.seat], 0.0)
            if voter.has_threshold:
                voter.vote_weight.value = weight * THRESHOLD_SCALE
            else:
                voter.vote_weight.value = weight / voter.gap_scale

    cdef double weight(self, size_t index, size_t label) noexcept:
        return self.weights[index] + (<float*>(<Floats>self._offsets[index]).data)[label]

    cdef void learn_tags(
        self, const float* truths, const Lesson* lesson, uint64_t learned
    ) noexcept:
        """`truths` has 1 or 0 for each label."""
        cdef size_t k
        cdef double weight = lesson.weight * (PACE_IN_RUN if lesson.is_after_run else 1)
        cdef double p, due = chance(learned, FIRST_DRAW) * SAMPLED_BELOW
        self.kalman.loosen(self.input_count, RECOVERY, PRIOR_VARIANCE)
        for k in range(self.labels.count):
            p = self.probabilities[k]
            if p >= SAMPLED_BELOW or (p and truths[k]):
                self._update(k, truths[k] - p, weight, lesson.is_after_run)
            elif p > due:
                self._update(k, -p, weight * SAMPLED_BELOW / p, lesson.is_after_run)
                due += SAMPLED_BELOW - p
            else:
                due -= p

    cdef void _update(self, size_t label, double error, double weight, bint is_after_run) noexcept:
        """A Newton step on the log loss: a full one for the weights, a diagonal one for offsets."""
        cdef size_t i, size = self.labels.padded_count
        cdef double inputs[FIRST_SEAT + MAX_SEATS]
        cdef double reaches[FIRST_SEAT + MAX_SEATS]
        cdef double p = self.probabilities[label], spread = 0
        cdef double curvature = weight * max(p * (1 - p), MIN_CURVATURE * abs(error), 1e-9)
        cdef double target = weight * error / curvature
        cdef float* offset
        cdef float* own
        for i in range(self.input_count):
            inputs[i] = self.inputs[i * size + label]
            reaches[i] = 0
            if is_after_run:
                continue
            own = <float*>(<Floats>self._curvatures[i]).data + label
            reaches[i] = inputs[i] / (own[0] + FIRST_CURVATURE)
            spread += reaches[i] * inputs[i]
            own[0] = float_min(own[0] + curvature * inputs[i] * inputs[i], MAX_CURVATURE)
        self.kalman.observe(inputs, self.input_count, 1 / curvature + spread)
        cdef double step = target / (1 / curvature + spread)
        for i in range(self.input_count):
            self.weights[i] += self.kalman.gain[i] * target
            offset = <float*>(<Floats>self._offsets[i]).data + label
            offset[0] = float_min(float_max(offset[0] + step * reaches[i], -MAX_OFFSET), MAX_OFFSET)
