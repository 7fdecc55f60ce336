# cython: cdivision=True
"""Three linear models of a number, each of what those before it miss.

Least squares takes the numbers. The steady stage has a weight and a variance for every feature.
The quick stage never settles. Each has weights for the label, and for its logarithm.
"""

from libc.math cimport sqrt

from snowstream.learner.activity cimport Activity
from snowstream.learner.arithmetic cimport (
    Quad, float_max, quad_load, quad_max, quad_min, quad_of, quad_store,
)
from snowstream.learner.breakdown cimport active_names, path_of
from snowstream.learner.least_squares cimport PLAIN
from snowstream.learner.scales cimport clamp
from snowstream.learner.table cimport row_at, row_cells

from snowstream.learner.layout import MIN_VARIANCE
from snowstream.learner.number_model import WEIGHT, link_layout

LANES = [WEIGHT] * 4
VARIANCE = (1, MIN_VARIANCE, 1)

# Of the labels, in units of the steady weights' first variance; and the same for the quick stage.
cdef double NOISE = 0.25
cdef double QUICK_NOISE = 6
# An error counts as at most this many usual ones, once there have been a few.
cdef double MAX_ERRORS = 6
cdef double UNCLIPPED_EXAMPLES = 8
# Or as this many times the prediction's distance from the usual one, so that a rare feature can
# earn a huge weight.
cdef double MAX_DISTANCES = 2
cdef double ERROR_SPAN = 500
cdef double RECENT_SPAN = 32
# The stream has changed while the recent errors are this many times the usual ones.
cdef double CHANGE_RATIO = 2
# The variances' recovery with each example: of least squares, of the features, and of both then.
cdef double NUMBERS_RECOVERY = 1e-7
cdef double FEATURES_RECOVERY = 1e-5
cdef double CHANGE_RECOVERY = 0.01
# While this share of the recent error is on one side, the constant alone takes half of each.
cdef double ONE_SIDED = 0.75

cdef float MAX_WEIGHT = WEIGHT[2]
cdef float VARIANCE_FLOOR = MIN_VARIANCE


cdef class LinearStages:
    """`features` must have LANES, and then VARIANCE."""

    def __init__(self, Features features, max_links):
        self.features, self._tracks = features, Reals()
        self.quantities = Quantities(link_layout(LANES, [VARIANCE]), features.labels, max_links)
        self.least_squares = LeastSquares(self.quantities.scales)
        self.tracks = <Track*>self._tracks.hold(TARGETS * sizeof(Track) // sizeof(double))

    def arrays(self):
        return self.least_squares.arrays() | {"linear.tracks": self._tracks}

    def tables(self):
        return {"quantities": self.quantities.table, "numeric_scales": self.quantities.scales}

    cdef int predict(self, Example example) except -1:
        cdef size_t t
        self.features.look_up(example)
        self.quantities.look_up(example)
        self.least_squares.predict(example)
        self.factor = 1 / sqrt(max(<double>(self.features.count - self.features.weighted), 1.0))
        for t in range(TARGETS):
            self.steady[t] = self.least_squares.values[t] + lane_sum(self, STEADY_WORD + t)
            self.quick[t] = self.steady[t] + lane_sum(self, QUICK_WORD + t)
        return 0

    cdef void start_at(self, size_t target, double value) noexcept:
        """Moves the constant so that the example last predicted would get this value."""
        self.least_squares.columns[0].weights[target] += value - self.steady[target]

    cdef int learn(
        self, const double* truths, const double* least_errors, size_t count, const Lesson* lesson
    ) except -1:
        """Learns the first `count` targets. No usual error is taken as under `least_errors`."""
        cdef size_t t
        cdef double reach, error, shift
        cdef double[TARGETS] misses = [0, 0]  # Of least squares.
        cdef double[4] errors = [0, 0, 0, 0]  # By lane.
        cdef Track* track
        cdef bint is_clipped = False
        for t in range(count):
            track = self.tracks + t
            reach = MAX_ERRORS * max(track.error, track.recent_error, least_errors[t])
            reach = max(reach, MAX_DISTANCES * abs(self.steady[t] - track.centre))
            if track.count < UNCLIPPED_EXAMPLES:
                reach = MAX_WEIGHT
            error, shift = clamp(truths[t] - self.steady[t], 0, reach), 0
            is_clipped |= abs(error) >= reach
            follow(track, self.steady[t], error)
            if abs(track.recent_bias) > ONE_SIDED * track.recent_error and not lesson.is_after_run:
                shift = error / 2
                self.least_squares.columns[0].weights[t] += shift
            errors[STEADY_WORD + t] = error - shift
            misses[t] = self.steady[t] - self.least_squares.values[t] + error - shift
            if not lesson.is_in_run:
                errors[QUICK_WORD + t] = clamp(truths[t] - self.quick[t], 0, reach) - shift
        track = self.tracks + PLAIN
        cdef bint has_changed = track.recent_error > CHANGE_RATIO * track.error
        has_changed &= not lesson.is_in_run
        cdef double recovery = CHANGE_RECOVERY if has_changed else NUMBERS_RECOVERY
        self.least_squares.learn(misses, lesson.weight, recovery)
        self.quantities.link()
        recovery = CHANGE_RECOVERY if has_changed else FEATURES_RECOVERY
        step(self, errors, lesson.weight, recovery, is_clipped)
        return 0

    cdef int follow_scales(self, Example example, uint64_t now) except -1:
        self.quantities.update_scales(example)
        self.least_squares.follow_scales(example, now)
        return 0

    cdef list contributions(self, Example example, size_t target, size_t stage_count):
        """Each input's name, and what it adds in the first so many stages."""
        cdef LeastSquares squares = self.least_squares
        cdef size_t c, stage
        found = [
            ((path_of(example, squares.fields[c]), "", "number"),
             squares.columns[c].weights[target] * squares.inputs[c])
            for c in range(1, squares.column_count())
            if squares.fields[c] >= 0
        ]
        for stage in range(stage_count - 1):
            word = target + (QUICK_WORD if stage else STEADY_WORD)
            names = active_names(self.features, example)
            found += zip(names, terms(self.features, word, self.factor))
            found += zip(self.quantities.names(example), terms(self.quantities, word, 1))
        return found


cdef inline double lane_sum(LinearStages stages, size_t word) noexcept:
    cdef double total = stages.features.sums[word] * stages.factor + stages.quantities.sums[word]
    return clamp(total, 0, MAX_WEIGHT)


cdef list terms(Activity activity, size_t word, double factor):
    cdef size_t i
    cdef float* words = activity.table.words
    return [
        row_cells(row_at(words, activity.rows[i]))[word] * factor * activity.strengths[i]
        if activity.rows[i] else 0.0
        for i in range(activity.count)
    ]


cdef inline void follow(Track* track, double prediction, double error) noexcept:
    track.count += 1
    cdef double rate = 1 / min(max(track.count, 1.0), ERROR_SPAN)
    track.error += rate * (abs(error) - track.error)
    track.centre += rate * (prediction - track.centre)
    track.recent_error += max(rate, 1 / RECENT_SPAN) * (abs(error) - track.recent_error)
    track.recent_bias += (error - track.recent_bias) / RECENT_SPAN


cdef void step(
    LinearStages stages, double* errors, double weight, float recovery, bint is_clipped
) noexcept:
    """Diagonal least squares for the steady lanes, and normalised least squares for the quick."""
    cdef size_t t
    cdef double length = stages.factor * stages.factor * stages.features.square_total
    length += stages.quantities.square_total
    if length < 1e-20:
        return
    cdef double spread = loosen(stages.features, stages.factor, recovery)
    spread += loosen(stages.quantities, 1, recovery)
    cdef double shrink = 1 / (spread + NOISE * length / weight)
    for t in range(TARGETS):
        errors[STEADY_WORD + t] *= shrink
        errors[QUICK_WORD + t] /= length * (1 + QUICK_NOISE / weight)
    if is_clipped:
        shrink = 0  # The weights have further to go, so they get no surer.
    move(stages.features, stages.factor, errors, shrink)
    move(stages.quantities, 1, errors, shrink)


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
    cdef float[4] sizes, reaches
    cdef Quad weights
    for i in range(4):
        sizes[i] = clamp(steps[i], 0, MAX_WEIGHT)
    for i in range(activity.count):
        cell, x = activity.table.words + activity.truth.cells[i], activity.strengths[i] * factor
        reach = cell[VARIANCE_WORD] * x
        reaches[0], reaches[1], reaches[2], reaches[3] = reach, reach, x, x
        weights = quad_load(cell) + quad_load(sizes) * quad_load(reaches)
        quad_store(cell, quad_min(quad_max(weights, quad_of(-MAX_WEIGHT)), quad_of(MAX_WEIGHT)))
        cell[VARIANCE_WORD] -= shrink * reach * reach
        cell[VARIANCE_WORD] = float_max(cell[VARIANCE_WORD], VARIANCE_FLOOR)
