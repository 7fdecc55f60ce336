# cython: cdivision=True
"""Perceptrons that want the true label to lead by 1, and size each step by what is missing."""

from libc.math cimport sqrt

from snowstream.learner.arithmetic cimport ABSENT, float_max
from snowstream.learner.lesson cimport Lesson
from snowstream.learner.voter cimport MARGIN_GAP_SCALE, MAX_RIVALS

from snowstream.learner.layout import MIN_VARIANCE

cdef float VARIANCE_FLOOR = MIN_VARIANCE


cdef class MarginLearner(Learner):
    """A learner that updates against each strong rival that the true label leads by under 1."""

    def __init__(self, settings, *rest):
        super().__init__(settings, *rest)
        self.rivals = 1
        self.regularization = settings.regularization
        self.gap_scale = MARGIN_GAP_SCALE

    cdef double scale(
        self, double count, double absolute_total, double square_total
    ) noexcept nogil:
        return 1 / sqrt(square_total) if square_total else 0

    cdef int learn(self, const Lesson* lesson) except -1 nogil:
        cdef size_t rivals[MAX_RIVALS]
        cdef size_t i, truth = lesson.truth
        cdef float lead, slack = self.regularization / lesson.weight
        if self.scores[truth] <= ABSENT:
            return 0
        for i in range(self.strongest_rivals(truth, 1, self.rivals, rivals)):
            lead = self.scores[truth] - self.scores[rivals[i]]
            if lead >= 1:
                break  # The lead over the weaker ones is larger still.
            self.scores[truth] += self.separate(
                self.activity.make_links(rivals[i]), 1 - lead, slack
            )
            self.mistakes[rivals[i]] += lesson.counts_mistakes
            self.mistakes[truth] += lesson.counts_mistakes
        return 0

    cdef float separate(self, Links* rival, float loss, float slack) noexcept nogil:
        """Moves the true label's weights up and the rival's down. Returns the former's gain.

        `slack` is the regularization, which a heavier example has less of.
        """
        return 0


cdef class PassiveAggressive(MarginLearner):
    """PA-II (Crammer and others, 2006). Its steps never shrink, so it follows a change at once."""

    cdef float separate(self, Links* rival, float loss, float slack) noexcept nogil:
        cdef size_t i
        cdef Links* truth = &self.activity.truth
        cdef float* weights = self.activity.table.words + self.lane
        cdef float size = loss / (2 + slack)
        cdef float step = size * self.factor
        for i in range(truth.count):
            weights[truth.cells[i]] += step * truth.strengths[i]
            weights[rival.cells[i]] -= step * truth.strengths[i]
        return size


cdef class Arow(MarginLearner):
    """AROW (Crammer, Kulesza and Dredze, 2009), with a step size for each weight."""

    def __init__(self, settings, offsets, *rest):
        super().__init__(settings, offsets, *rest)
        self.variance_word = offsets.variance
        self.rivals = settings.rivals

    cdef float separate(self, Links* rival, float loss, float slack) noexcept nogil:
        cdef float own = self.uncertainty(&self.activity.truth)
        cdef float shrink = 1 / (own + self.uncertainty(rival) + slack)
        self.step(&self.activity.truth, loss * shrink, shrink)
        self.step(rival, -loss * shrink, shrink)
        return loss * shrink * own

    cdef void loosen(self, Links* links) noexcept nogil:
        """Lets the variances recover before a step. Those of sparse features need not."""

    cdef float uncertainty(self, Links* links) noexcept nogil:
        cdef size_t i
        cdef float x, total = 0, factor = self.factor
        cdef float* variances = self.activity.table.words + self.variance_word
        for i in range(links.count):
            x = links.strengths[i] * factor
            total += x * x * variances[links.cells[i]]
        return total

    cdef void step(self, Links* links, float size, float shrink) noexcept nogil:
        cdef size_t i, cell
        cdef float reach, variance, factor = self.factor, floor = VARIANCE_FLOOR
        cdef float* weights = self.activity.table.words + self.lane
        cdef float* variances = self.activity.table.words + self.variance_word
        for i in range(links.count):
            cell = links.cells[i]
            variance = variances[cell]
            reach = variance * (links.strengths[i] * factor)
            weights[cell] += size * reach
            variances[cell] = float_max(variance - shrink * reach * reach, floor)
