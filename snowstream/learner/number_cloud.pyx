# cython: cdivision=True
"""The default learner for a number: linear stages, a forest on what they miss, and three blends."""

from libc.math cimport sqrt
from libc.stdint cimport uint64_t

from snowstream.learner.arithmetic cimport double_exp, double_log
from snowstream.learner.arrays cimport Reals
from snowstream.learner.blend cimport Blend
from snowstream.learner.example cimport Example
from snowstream.learner.forest cimport Forest, Neighbour
from snowstream.learner.least_squares cimport LOGARITHM, PLAIN, TARGETS
from snowstream.learner.lesson cimport Lesson
from snowstream.learner.linear_stages cimport STEADY_WORD, LinearStages
from snowstream.learner.number_model cimport NumberModel
from snowstream.learner.scales cimport clamp

from snowstream.learner.conjunctions import Paths
from snowstream.learner.layout import BIAS_PATH
from snowstream.learner.linear_stages import LANES, VARIANCE

# The voices. Each blend mixes a group, and its result is the first voice of the next.
cdef enum:
    STEADY = 0  # And the same by the logarithm.
    NUMBERS = 2
    LEVEL = 3
    LINEAR = 4
    FOREST_MEAN = 5
    FOREST_MEDIAN = 6
    FOREST_RECENT = 7
    QUICK = 8  # And the same by the logarithm.
    CORRECTED = 10
    ECHO = 11
    VOICES = 12

NAMES = [
    "steady", "steady_log", "numbers", "level",
    "linear", "forest_mean", "forest_median", "forest_recent", "quick", "quick_log",
    "corrected", "echo",
]

# The forest learns the label less this much of the linear prediction. With all of it, the forest
# would learn the linear stages' noise; with none, it would have to rebuild every slope from steps.
cdef double LINEAR_SHARE = 0.5
# Added to a label before its logarithm is taken, in geometric means of the positive labels.
cdef double OFFSET = 0.05
# After negative labels, logarithms are not taken for this many examples.
cdef double PLAIN_EXAMPLES = 16384
# Where most labels are the same, the usual error may be 0, and all others would count as wild.
# It is then taken as this many of the labels' deviations.
cdef double LEAST_ERROR = 0.1
cdef double LEVEL_RATE = 0.1
# How far the echo may go, and the forest's means from its median, in mean absolute errors.
cdef double MAX_ERRORS = 6
# Steps towards the neighbours' median, and their smoothing in mean absolute errors.
cdef size_t MEDIAN_STEPS = 4
cdef double MEDIAN_SMOOTHING = 0.15


# The working scale is that of the logarithms while there is an offset, and else the label's own.
cdef struct Running:
    double count
    double offset
    double plain_left  # Examples.
    double origin  # In the working scale. The forest's floats count from here.
    double level  # Near the median of the last labels.
    double echo  # The last error of the second blend, in the working scale.


cdef class NumberCloud(NumberModel):
    """docs/tags-and-numbers.md has its formulas."""

    cdef LinearStages stages
    cdef Forest forest
    cdef Blend linear, corrected, final
    cdef Running* running
    cdef Reals _running
    cdef double voices[VOICES]  # Of the example last predicted.

    def __init__(self, settings, fence):
        super().__init__(settings, fence, NAMES, LANES, [VARIANCE])
        self.stages, self.forest = LinearStages(self.features, settings.max_links), Forest(True)
        self.linear, self.corrected = Blend(LINEAR), Blend(CORRECTED - LINEAR)
        self.final, self._running = Blend(VOICES - CORRECTED), Reals()
        self.running = <Running*>self._running.hold(sizeof(Running) // sizeof(double))
        self.blends = [self.linear, self.corrected, self.final]

    def arrays(self):
        return super().arrays() | self.stages.arrays() | {"running": self._running}

    def tables(self):
        return super().tables() | self.stages.tables()

    def dump_trees(self):
        return self.forest.dump()

    def load_trees(self, list pieces):
        self.forest.load(pieces)

    def drop_trees(self):
        if self.forest.window.extent.added:
            self.forest = Forest(True)

    cdef inline double working(self, double number) noexcept:
        cdef double offset = self.running.offset
        return double_log(max(number, 0.0) + offset) if offset > 0 else number

    cdef inline double plain(self, double working) noexcept:
        cdef double offset = self.running.offset
        return self.fence.limit(double_exp(working) - offset if offset > 0 else working)

    cdef inline double forest_base(self) noexcept:
        cdef double origin = self.running.origin
        return origin + LINEAR_SHARE * (self.working(self.voices[LINEAR]) - origin)

    cdef double predict(self, Example example, double* copies) except? -1:
        cdef LinearStages stages = self.stages
        cdef double* voices = self.voices
        cdef size_t v, target = LOGARITHM if self.running.offset > 0 else PLAIN
        stages.predict(example)
        voices[STEADY] = self.fence.limit(stages.steady[PLAIN])
        voices[STEADY + 1] = self.plain(stages.steady[target])
        voices[NUMBERS] = self.fence.limit(stages.least_squares.values[PLAIN])
        voices[LEVEL] = self.fence.limit(self.running.level)
        voices[LINEAR] = self.linear.mix(voices)

        voices[FOREST_MEAN] = voices[FOREST_MEDIAN] = voices[FOREST_RECENT] = voices[LINEAR]
        # A rehearsed example has no text, which categories need.
        if example.text and self.forest.look_up(example, 1):
            self.ask_forest(abs(stages.tracks[target].error) + 1e-30)
        voices[QUICK] = self.fence.limit(stages.quick[PLAIN])
        voices[QUICK + 1] = self.plain(stages.quick[target])
        voices[CORRECTED] = self.corrected.mix(voices + LINEAR)

        voices[ECHO] = self.plain(self.working(voices[CORRECTED]) + self.running.echo)
        for v in range(VOICES):
            copies[v] = voices[v]
        return self.final.mix(voices + CORRECTED)

    cdef void ask_forest(self, double usual_error) noexcept:
        cdef double mean, recent, base = self.forest_base(), reach = MAX_ERRORS * usual_error
        cdef double median = self.working(self.voices[LINEAR]) - base
        median = near_median(self.forest, median, MEDIAN_SMOOTHING * usual_error)
        self.forest.average(&mean, &recent)
        self.voices[FOREST_MEAN] = self.plain(base + clamp(mean, median, reach))
        self.voices[FOREST_MEDIAN] = self.plain(base + median)
        self.voices[FOREST_RECENT] = self.plain(base + clamp(recent, median, reach))

    cdef int learn(
        self, Example example, double truth, const Lesson* lesson, uint64_t now
    ) except -1:
        truth = self.fence.limit(truth)
        cdef double[TARGETS] truths = [truth, self.working(truth)]
        cdef double least = LEAST_ERROR if self.fence.state.ties > 0.5 else 0
        cdef double[TARGETS] least_errors = [least * self.fence.state.deviation, least]
        if self.running.count:
            self.stages.learn(truths, least_errors, 1 + (self.running.offset > 0), lesson)
        if not lesson.is_counted:
            return 0
        if self.running.count:
            self.teach_forest(truths[LOGARITHM], lesson)
            self.follow_errors(truth, lesson)
        if self.fence.is_set():
            self.follow_labels()
        return self.stages.follow_scales(example, now)

    cdef int teach_forest(self, double working, const Lesson* lesson) except -1:
        cdef bint has_voted = self.forest.neighbour_count > 0
        self.forest.learn(clamp(working - self.forest_base(), 0, 1e29), lesson.weight, NULL)
        if has_voted:
            self.forest.appraise(self.forest_say(), 1)
        return 0

    cdef double forest_say(self) noexcept:
        cdef double* weights = self.corrected.weights - LINEAR
        return weights[FOREST_MEAN] + weights[FOREST_MEDIAN] + weights[FOREST_RECENT]

    cdef void follow_errors(self, double truth, const Lesson* lesson) noexcept:
        cdef Running* running = self.running
        cdef double corrected = self.voices[CORRECTED]
        cdef double reach = abs(self.linear.error[0])
        if lesson.is_in_run:
            running.level, running.echo = self.fence.state.mean, 0
            return
        running.level += LEVEL_RATE * lesson.pace * clamp(truth - running.level, 0, reach)
        truth = clamp(truth, corrected, MAX_ERRORS * abs(self.corrected.error[0]))
        running.echo = self.working(truth) - self.working(corrected)

    cdef int follow_labels(self) except -1:
        """Chooses the working scale. The forest starts afresh when that changes."""
        cdef Running* running = self.running
        cdef double mean = self.fence.state.mean
        running.plain_left = max(running.plain_left - 1, 0.0)
        if self.fence.state.low < 0:
            running.plain_left = PLAIN_EXAMPLES
        cdef bint was_logarithm = running.offset > 0
        running.offset = 0
        if self.fence.state.positives and not running.plain_left:
            running.offset = OFFSET * double_exp(self.fence.state.log_mean)
        if not running.count:
            running.level = mean
            self.stages.start_at(PLAIN, mean)
        if not running.count or was_logarithm != (running.offset > 0):
            running.origin, running.echo = self.working(mean), 0
            self.drop_trees()
            if running.offset > 0:
                self.stages.start_at(LOGARITHM, running.origin)
        running.count += 1
        return 0

    cdef double effect(self, const float* cell, double count) noexcept:
        return cell[STEADY_WORD + PLAIN] / sqrt(max(count, 1.0))

    def shares(self, Example example):
        """The level and the echo owe nothing to the example, and go to the rest."""
        cdef double* first = self.linear.weights
        cdef double* second = self.corrected.weights - LINEAR
        cdef size_t target = LOGARITHM if self.running.offset > 0 else PLAIN
        cdef double say = self.forest_say() if self.forest.neighbour_count else 0
        cdef double linear = 1 - second[QUICK] - second[QUICK + 1] - (1 - LINEAR_SHARE) * say
        shares = []
        if say:
            effects = Paths.of_number(self.forest).effects()
            if target == LOGARITHM:
                say *= self.slope(self.voices[FOREST_MEAN], sum(effects.values()))
            shares = [((path, "", "forest"), "forest", say * x) for path, x in effects.items()]
        for voice, weight, own_target, stage_count in [
            (NUMBERS, linear * first[NUMBERS], PLAIN, 1),
            (STEADY, linear * first[STEADY], PLAIN, 2),
            (STEADY + 1, linear * first[STEADY + 1], target, 2),
            (QUICK, second[QUICK], PLAIN, 3),
            (QUICK + 1, second[QUICK + 1], target, 3),
        ]:
            terms = self.stages.contributions(example, own_target, stage_count)
            terms = [(key, term) for key, term in terms if key[0] != BIAS_PATH]
            if own_target == LOGARITHM:
                weight *= self.slope(self.voices[voice], sum([term for _, term in terms]))
            shares += [(key, NAMES[voice], weight * term) for key, term in terms]
        return shares

    cdef double slope(self, double value, double total) noexcept:
        """Of the chord to `value`, from what the logarithm would be without terms of that total."""
        value += self.running.offset
        return value * (1 - double_exp(-total)) / total if abs(total) > 1e-6 else value


cdef double near_median(Forest forest, double centre, double smoothing) noexcept:
    """Weiszfeld's steps from a first guess. A wild neighbour pulls no harder than any other."""
    cdef size_t i, _
    cdef double weight, total, weights
    cdef Neighbour* neighbours = forest.neighbours
    for _ in range(MEDIAN_STEPS):
        total = weights = 0
        for i in range(forest.neighbour_count):
            weight = neighbours[i].share / (smoothing + abs(neighbours[i].target - centre))
            weights += weight
            total += weight * neighbours[i].target
        centre = total / weights
    return centre
