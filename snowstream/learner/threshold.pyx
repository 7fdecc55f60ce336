# cython: cdivision=True
"""Winnow and Perceptron: when a node links a feature, when it updates, and by how much.

A weight whose bits are all 0 is not linked. A Perceptron stores a linked weight of 0 as -0.
"""

from libc.stdint cimport UINT32_MAX

from snowstream.learner.arithmetic cimport (
    ABSENT, double_exp, double_log, float_max, float_min, lowest_bit, quad_at_least, quad_load,
    quad_of,
)
from snowstream.learner.lesson cimport Lesson

from snowstream.learner.layout import MAX_WEIGHT, MIN_WEIGHT

# A heavy example is learned until it causes no update, but no more often than this.
cdef uint32_t MAX_REPEATS = 16

POLICIES = {"one_vs_all": ONE_VS_ALL, "multiclass": MULTICLASS, "conservative": CONSERVATIVE}


cdef class ThresholdLearner(Learner):
    """A mistake-driven learner of SNoW. A subclass says how an update changes the weights."""

    def __init__(self, settings, offsets, *rest):
        super().__init__(settings, offsets, *rest)
        self.policy = POLICIES[settings.policy]
        self.has_threshold = True
        self.threshold = settings.threshold
        self.promote_below = settings.threshold + settings.margin[0]
        self.demote_from = settings.threshold - settings.margin[1]
        self.eligibility = settings.eligibility
        self.has_full_links = settings.links == "full"
        self.is_relative = settings.threshold_relative
        self.normalizes = settings.normalize
        self.updates_word = offsets.updates
        self.lowest = MIN_WEIGHT if settings.rule == "winnow" else -MAX_WEIGHT
        self.highest = MAX_WEIGHT
        self.initial_weight = self.storable(settings.initial_weight)

    cdef double scale(
        self, double count, double absolute_total, double square_total
    ) noexcept nogil:
        return 1 / absolute_total if self.normalizes and absolute_total else 1

    cdef int learn(self, const Lesson* lesson) except -1 nogil:
        cdef size_t label, truth = lesson.truth
        cdef bint has_node = self.scores[truth] > ABSENT
        self._counts_mistakes = lesson.counts_mistakes
        if lesson.is_counted and self.has_full_links:
            self.count_everywhere(lesson.times)
        elif lesson.is_counted and has_node:
            self.scores[truth] = self.link(&self.activity.truth, self.scores[truth])

        cdef uint32_t left = min(lesson.times, MAX_REPEATS)
        while left:
            self._has_updated = False
            self.follow_policy(truth, has_node)
            left = left - 1 if self._has_updated else 0
            for label in range(self.label_count if left else 0):
                if self.scores[label] > ABSENT:
                    self.scores[label] = self.activation(self.activity.find_links(label))
        return 0

    cdef void follow_policy(self, size_t truth, bint has_node) noexcept nogil:
        cdef size_t rival
        if self.policy == ONE_VS_ALL:
            self.compare_with_threshold(truth)
        elif has_node and self.policy == MULTICLASS:
            for rival in range(self.label_count):
                if rival != truth:
                    self.compare_with_rival(truth, rival)
        elif has_node and self.strongest_rivals(truth, 0, 1, &rival):
            self.compare_with_rival(truth, rival)

    cdef int count_everywhere(self, uint32_t times) except -1 nogil:
        cdef size_t label, i
        cdef uint32_t* counts
        cdef Links* links
        for label in range(self.label_count):
            if self.scores[label] > ABSENT:
                links = self.activity.make_links(label)
                counts = <uint32_t*>self.activity.table.words + self.count_word
                for i in range(links.count):
                    counts[links.cells[i]] += min(times, UINT32_MAX - counts[links.cells[i]])
                self.scores[label] = self.link(links, self.scores[label])
        return 0

    cdef float link(self, Links* links, float activation) noexcept nogil:
        """Links the features that have become eligible, and returns the activation with them."""
        cdef size_t i, cell
        cdef uint32_t* weights = <uint32_t*>self.activity.table.words + self.lane
        cdef uint32_t* counts = <uint32_t*>self.activity.table.words + self.count_word
        cdef uint32_t initial = (<uint32_t*>&self.initial_weight)[0], needed = self.eligibility
        cdef uint32_t is_due, any_due = 0
        for i in range(links.count):
            cell = links.cells[i]
            is_due = (weights[cell] == 0) & (counts[cell] >= needed)
            weights[cell] |= initial & -is_due
            any_due |= is_due
        return self.activation(links) if any_due else activation

    cdef float activation(self, Links* links) noexcept nogil:
        cdef size_t i
        cdef float total = 0
        cdef float* weights = self.activity.table.words + self.lane
        for i in range(links.count):
            total += weights[links.cells[i]] * links.strengths[i]
        return total * self.factor

    cdef void compare_with_threshold(self, size_t truth) noexcept nogil:
        cdef size_t k, label
        cdef unsigned too_high
        if ABSENT < self.scores[truth] < self.promote_below:
            self.update(truth, True)
        for k in range(0, self.label_count, 4):
            too_high = quad_at_least(quad_load(self.scores + k), quad_of(self.demote_from))
            while too_high:
                label = k + lowest_bit(too_high)
                too_high &= too_high - 1
                if label != truth:
                    self.update(label, False)

    cdef void compare_with_rival(self, size_t truth, size_t rival) noexcept nogil:
        if self.scores[rival] >= self.scores[truth]:
            self.update(rival, False)
            self.update(truth, True)
            self.scores[truth] = self.activation(&self.activity.truth)

    cdef void update(self, size_t label, bint is_promotion) noexcept nogil:
        cdef size_t i
        cdef uint32_t* cell
        cdef Links* links = self.activity.find_links(label)
        self.adjust(links, is_promotion, self.scores[label])
        self._has_updated = True
        self.mistakes[label] += self._counts_mistakes
        if self.updates_word:
            for i in range(links.count):
                cell = <uint32_t*>self.activity.table.words + links.cells[i]
                if cell[self.lane] and cell[self.updates_word] != UINT32_MAX:
                    cell[self.updates_word] += 1

    cdef void adjust(self, Links* links, bint is_promotion, float activation) noexcept nogil:
        """Changes the linked weights: the one thing in which the two rules differ."""

    cdef float storable(self, double weight) noexcept nogil:
        cdef float clamped = max(<double>self.lowest, min(weight, <double>self.highest))
        return clamped if clamped else -0.0


cdef class Winnow(ThresholdLearner):
    """Winnow (Littlestone, 1988): an update multiplies the active weights."""

    cdef double rates[2]  # For a demotion, and for a promotion.
    cdef double log_rates[2]

    def __init__(self, settings, *rest):
        super().__init__(settings, *rest)
        self.rates = [settings.beta, settings.alpha]
        self.log_rates = [double_log(settings.beta), double_log(settings.alpha)]

    cdef void adjust(self, Links* links, bint is_promotion, float activation) noexcept nogil:
        cdef size_t i, weighted = links.weighted
        cdef double rate = self.rates[is_promotion]
        cdef float* weights = self.activity.table.words + self.lane
        cdef float weight, lowest = self.lowest, highest = self.highest
        if self.is_relative and activation > 0:
            rate = min(rate * self.threshold / activation, <double>highest / lowest)
            weighted = 0
        for i in range(weighted):
            weight = weights[links.cells[i]]
            if weight:
                weights[links.cells[i]] = self.storable(
                    weight * double_exp(self.log_rates[is_promotion] * links.strengths[i])
                )
        for i in range(weighted, links.count):
            weight = weights[links.cells[i]]
            # The floor of a weight that is not linked is 0.
            weights[links.cells[i]] = float_min(
                float_max(weight * <float>rate, float_min(weight, lowest)), highest
            )


cdef class Perceptron(ThresholdLearner):
    """The Perceptron: an update adds to the active weights."""

    cdef double rate

    def __init__(self, settings, *rest):
        super().__init__(settings, *rest)
        self.rate = settings.learning_rate

    cdef void adjust(self, Links* links, bint is_promotion, float activation) noexcept nogil:
        cdef size_t i, cell
        cdef double squares = 0, step = self.rate if is_promotion else -self.rate
        cdef float* weights = self.activity.table.words + self.lane
        if self.is_relative:
            for i in range(links.count):
                if (<uint32_t*>weights)[links.cells[i]]:
                    squares += <double>links.strengths[i] * links.strengths[i]
            if not squares:
                return
            squares *= self.factor
            step = (step + self.threshold - activation) / squares
        for i in range(links.count):
            cell = links.cells[i]
            if (<uint32_t*>weights)[cell]:
                weights[cell] = self.storable(weights[cell] + step * links.strengths[i])
