# cython: cdivision=True
"""The default learner for a number: linear models in stages, each on what the last one missed."""

from libc.math cimport isnan, sqrt
from libc.stdint cimport uint64_t

from snowstream.learner.activity cimport Activity, Links, link_to_truth, set_key
from snowstream.learner.arithmetic cimport (
    Quad, double_exp, double_log, float_max, quad_load, quad_max, quad_min, quad_of, quad_store,
)
from snowstream.learner.blend cimport Blend
from snowstream.learner.breakdown cimport active_names, path_of
from snowstream.learner.example cimport Example, Field
from snowstream.learner.hashing cimport hash_token
from snowstream.learner.kalman cimport Reals
from snowstream.learner.least_squares cimport LOGARITHM, PLAIN, TARGETS, LeastSquares
from snowstream.learner.lesson cimport Lesson
from snowstream.learner.number_model cimport NumberModel
from snowstream.learner.scales cimport clamp, new_scales, standardise, update_scale
from snowstream.learner.table cimport Table, find_slot, row_at, row_cells
from snowstream.learner.tune cimport tuning

from snowstream.learner.layout import MAX_FIELDS, MIN_VARIANCE
from snowstream.learner.number_model import WEIGHT, link_layout

cdef double* T = tuning()

# The words of a link. The steady and the quick weight each have one for each target.
cdef enum:
    STEADY_WORD = 0
    QUICK_WORD = 2
    VARIANCE_WORD = 4

# The voices. The first blend mixes the linear ones, and the second corrects its result.
cdef enum:
    STEADY = 0
    QUICK = 2
    NUMBERS = 4
    LEVEL = 5
    LINEAR_VOICES = 6
    LINEAR = 6
    ECHO = 7
    VOICES = 8

NAMES = ["steady", "steady_log", "quick", "quick_log", "numbers", "level", "linear", "echo"]

cdef float MAX_WEIGHT = WEIGHT[2]
cdef float VARIANCE_FLOOR = MIN_VARIANCE


cdef struct Running:
    double count
    double errors[TARGETS]  # The steady model's mean absolute error,
    double recent_error  # and that of its last few dozen examples, for the plain target.
    double level  # Near the median of the last labels.
    double echo  # The last errors of the linear blend.
    double offset  # Added to a label before its logarithm is taken. 0 while there are none.


cdef class Quantities(Activity):
    """An example's standardised numbers and the items of its vectors, as weighted features."""

    cdef Table scales

    cdef int look_up(self, Example example) except -1:
        cdef size_t f, count = 0, number_count = 0
        cdef uint64_t item
        cdef Field* field
        for f in range(example.field_count):
            number_count += not isnan(example.fields[f].number)
            count += example.fields[f].vector_length
        self.make_room(count + number_count + 1)
        cdef float factor = T[24] / sqrt(max(<double>number_count, 1.0))
        count = 0
        for f in range(example.field_count):
            field = example.fields + f
            if not isnan(field.number):
                set_key(self, count, field.key)
                self.strengths[count] = factor * standardise(self.scales, field.key, field.number)
                count += 1
            for item in range(<uint64_t>field.vector_length << 32, (<uint64_t>field.vector_length << 32) + field.vector_length):
                set_key(self, count, hash_token(field.key, <char*>&item, sizeof(item)))
                self.strengths[count] = T[25] * example.vectors[field.vector_start + (item & 0xFFFFFFFFU)]
                count += 1
        self.count = self.weighted = count
        self.find_rows(0, count)
        return self.add_up()

    cdef int link(self) except -1:
        cdef size_t i
        self.set_truth(0)
        for i in range(self.count):
            if not self.rows[i]:
                self.rows[i] = find_slot(self.table, self.keys[i]).row or self.table.add_row(self.keys[i], 1, 0)
            link_to_truth(self, i)
        return 0


cdef class NumberCloud(NumberModel):
    """docs/tags-and-numbers.md has its formulas."""

    cdef Quantities quantities
    cdef LeastSquares least_squares
    cdef Blend linear, corrected
    cdef Running* running
    cdef Reals _running
    # Of the example last predicted.
    cdef double factor  # What the features' strengths are multiplied by.
    cdef double steady[TARGETS]
    cdef double quick[TARGETS]
    cdef double voices[VOICES]

    def __init__(self, settings, fence):
        lanes, variance = [WEIGHT] * 4, (1, MIN_VARIANCE, 1)
        super().__init__(settings, fence, NAMES, lanes, [variance])
        self.quantities = Quantities(
            link_layout(lanes, [variance]), self.features.labels, min(settings.max_links, MAX_FIELDS)
        )
        self.quantities.scales, self.quantities.table.label_count = new_scales(), 1
        self.least_squares = LeastSquares(self.quantities.scales)
        self.linear, self.corrected = Blend(LINEAR_VOICES), Blend(VOICES - LINEAR_VOICES)
        self._running = Reals()
        self.running = <Running*>self._running.hold(sizeof(Running) // sizeof(double))

    def arrays(self):
        own = {"running": self._running, "linear": self.linear.stored, "corrected": self.corrected.stored}
        return super().arrays() | self.least_squares.arrays() | own

    def tables(self):
        own = {"quantities": self.quantities.table, "numeric_scales": self.quantities.scales}
        return super().tables() | own

    def finish_loading(self):
        self.linear.refresh()
        self.corrected.refresh()

    def vote_weights(self):
        weights = [self.linear.weights[v] for v in range(LINEAR_VOICES)]
        weights += [self.corrected.weights[v] for v in range(VOICES - LINEAR_VOICES)]
        return dict(zip(NAMES, weights))

    cdef double predict(self, Example example, double* voices) except? -1:
        cdef size_t t, v
        self.features.look_up(example)
        self.quantities.look_up(example)
        self.least_squares.predict(example)
        self.factor = 1 / sqrt(max(<double>(self.features.count - self.features.weighted), 1.0))
        for t in range(TARGETS):
            self.steady[t] = self.least_squares.values[t] + self.lane_sum(STEADY_WORD + t)
            self.quick[t] = self.steady[t] + self.lane_sum(QUICK_WORD + t)
        voices[STEADY], voices[QUICK] = self.steady[PLAIN], self.quick[PLAIN]
        voices[STEADY + 1], voices[QUICK + 1] = voices[STEADY], voices[QUICK]
        if self.running.offset:
            voices[STEADY + 1] = double_exp(self.steady[LOGARITHM]) - self.running.offset
            voices[QUICK + 1] = double_exp(self.quick[LOGARITHM]) - self.running.offset
        voices[NUMBERS], voices[LEVEL] = self.least_squares.values[PLAIN], self.running.level
        for v in range(LINEAR_VOICES):
            voices[v] = self.fence.limit(voices[v])
        voices[LINEAR] = self.linear.mix(voices)
        voices[ECHO] = voices[LINEAR] + self.running.echo
        for v in range(VOICES):
            self.voices[v] = voices[v] = self.fence.limit(voices[v])
        return self.corrected.mix(voices + LINEAR)

    cdef inline double lane_sum(self, size_t word) noexcept:
        return clamp(self.features.sums[word] * self.factor + self.quantities.sums[word], 0, 1e35)

    cdef int learn(self, Example example, double truth, const Lesson* lesson, uint64_t now) except -1:
        cdef size_t f
        truth = self.fence.limit(truth)
        if self.running.count:
            self.quantities.link()
            self.step(truth, lesson.weight)
        if not lesson.is_counted:
            return 0
        if self.fence.is_set():
            self.follow_label(truth)
        for f in range(example.field_count):
            if not isnan(example.fields[f].number):
                update_scale(self.quantities.scales, example.fields[f].key, example.fields[f].number)
        self.least_squares.follow_scales(example, now)
        return 0

    cdef void follow_label(self, double truth) noexcept:
        cdef Running* running = self.running
        cdef double* constant = self.least_squares.columns.weights
        cdef double mean = self.fence.state.mean
        if not running.count:
            constant[PLAIN] = running.level = mean
        else:
            running.echo += T[26] * (truth - self.voices[LINEAR] - running.echo)
        running.count += 1
        running.level += T[27] * clamp(truth - running.level, 0, abs(self.linear.error[0]))
        if self.fence.state.low < 0 or mean <= 1e-30:
            running.offset = 0
            return
        if not running.offset:
            constant[LOGARITHM] += double_log(mean) - self.steady[LOGARITHM]
        running.offset = T[28] * mean

    cdef void step(self, double truth, double weight) noexcept:
        cdef size_t t
        cdef Running* running = self.running
        cdef double targets[TARGETS]
        cdef double first[TARGETS]
        cdef double errors[4]
        cdef double reach, rate = 1 / min(running.count, T[29])
        targets[PLAIN] = truth
        targets[LOGARITHM] = double_log(max(truth, 0.0) + running.offset) if running.offset else 0
        running.recent_error += (abs(truth - self.steady[PLAIN]) - running.recent_error) / 32
        for t in range(TARGETS):
            if t == LOGARITHM and not running.offset:
                first[t] = errors[STEADY_WORD + t] = errors[QUICK_WORD + t] = 0
                continue
            running.errors[t] += rate * (abs(targets[t] - self.steady[t]) - running.errors[t])
            reach = T[30 + t] * running.errors[t]
            first[t] = targets[t] - self.least_squares.values[t]
            errors[STEADY_WORD + t] = clamp(targets[t] - self.steady[t], 0, reach)
            errors[QUICK_WORD + t] = clamp(targets[t] - self.quick[t], 0, T[32] * running.errors[t])
        cdef bint has_changed = running.recent_error > T[33] * running.errors[PLAIN]
        self.least_squares.learn(first, weight, T[34] if has_changed else T[35])

        cdef double recovery = T[36] if has_changed else T[37]
        cdef double length = self.factor * self.factor * self.features.square_total
        cdef double spread = loosen(self.features, self.factor, recovery)
        spread += loosen(self.quantities, 1, recovery)
        for t in range(self.quantities.count):
            length += self.quantities.strengths[t] * self.quantities.strengths[t]
        if length < 1e-20:
            return
        cdef double shrink = 1 / (spread + T[38] * length / weight)
        for t in range(TARGETS):
            errors[STEADY_WORD + t] *= shrink
            errors[QUICK_WORD + t] /= length * (1 + T[39] / weight)
        move(self.features, self.factor, errors, shrink)
        move(self.quantities, 1, errors, shrink)

    cdef void learn_vote(self, const double* voices, double truth, double pace) noexcept:
        self.linear.learn(voices, truth, pace)
        self.corrected.learn(voices + LINEAR, truth, pace)

    cdef double effect(self, const float* cell) noexcept:
        return cell[STEADY_WORD + PLAIN] * self.factor

    def shares(self, Example example):
        return []


cdef double loosen(Activity activity, float factor, float recovery) noexcept:
    """Lets the active variances recover, and returns the prediction's."""
    cdef size_t i
    cdef float x, total = 0
    cdef float* variance
    for i in range(activity.count):
        variance = activity.table.words + activity.truth.cells[i] + VARIANCE_WORD
        variance[0] += recovery * (1 - variance[0])
        x = activity.strengths[i] * factor
        total += x * x * variance[0]
    return total


cdef void move(Activity activity, float factor, const double* steps, float shrink) noexcept:
    cdef size_t i
    cdef float x, reach
    cdef float* cell
    cdef float sizes[4]
    cdef float reaches[4]
    cdef Quad weights
    for i in range(4):
        sizes[i] = clamp(steps[i], 0, MAX_WEIGHT)
    for i in range(activity.count):
        cell, x = activity.table.words + activity.truth.cells[i], activity.strengths[i] * factor
        reach = cell[VARIANCE_WORD] * x
        reaches[0], reaches[1], reaches[2], reaches[3] = reach, reach, x, x
        weights = quad_load(cell) + quad_load(sizes) * quad_load(reaches)
        quad_store(cell, quad_min(quad_max(weights, quad_of(-MAX_WEIGHT)), quad_of(MAX_WEIGHT)))
        cell[VARIANCE_WORD] = float_max(cell[VARIANCE_WORD] - shrink * reach * reach, VARIANCE_FLOOR)
