# cython: cdivision=True
"""AROW (Crammer, Kulesza and Dredze, 2009): the Perceptron with a step size for each weight."""

from libc.math cimport sqrt

from snowstream.learner.activity cimport Links
from snowstream.learner.arithmetic cimport ABSENT, float_max
from snowstream.learner.voter cimport MAX_RIVALS, Learner

from snowstream.learner.layout import MIN_VARIANCE


cdef class Arow(Learner):
    cdef size_t variance_word
    cdef size_t rivals
    cdef float regularization
    cdef float min_variance

    def __init__(self, settings, place, *rest):
        super().__init__(settings, place, *rest)
        self.variance_word = place.variance
        self.rivals = settings.rivals
        self.regularization = settings.regularization
        self.min_variance = MIN_VARIANCE

    cdef double scale(self, double count, double absolute_total, double square_total) noexcept:
        return 1 / sqrt(square_total) if square_total else 0

    cdef int learn(self, size_t truth, bint is_counted, bint counts_mistakes) except -1:
        cdef size_t rivals[MAX_RIVALS]
        cdef size_t i
        cdef float lead
        if self.scores[truth] <= ABSENT:
            return 0
        for i in range(self.strongest_rivals(truth, self.rivals, rivals)):
            lead = self.scores[truth] - self.scores[rivals[i]]
            if lead >= 1:
                break  # The lead over the weaker ones is larger still.
            self.scores[truth] += self.separate(self.activity.make_links(rivals[i]), 1 - lead)
            self.mistakes[rivals[i]] += counts_mistakes
            self.mistakes[truth] += counts_mistakes
        return 0

    cdef float separate(self, Links* rival, float loss) noexcept:
        """Moves the true label's weights up and the rival's down. Returns the former's gain."""
        cdef Links* truth = &self.activity.truth
        cdef float scale = self.factor
        cdef float own = self.uncertainty(truth, scale)
        cdef float shrink = 1 / (own + self.uncertainty(rival, scale) + self.regularization)
        self.step(truth, scale, loss * shrink, shrink)
        self.step(rival, scale, -loss * shrink, shrink)
        return loss * shrink * own

    cdef float uncertainty(self, Links* links, float scale) noexcept:
        cdef size_t i
        cdef float x, total = 0
        cdef float* variances = self.activity.table.words + self.variance_word
        for i in range(links.count):
            x = links.strengths[i] * scale
            total += x * x * variances[links.cells[i]]
        return total

    cdef void step(self, Links* links, float scale, float size, float shrink) noexcept:
        cdef size_t i, cell
        cdef float reach, variance, min_variance = self.min_variance
        cdef float* weights = self.activity.table.words + self.lane
        cdef float* variances = self.activity.table.words + self.variance_word
        for i in range(links.count):
            cell = links.cells[i]
            variance = variances[cell]
            reach = variance * (links.strengths[i] * scale)
            weights[cell] += size * reach
            variances[cell] = float_max(variance - shrink * reach * reach, min_variance)
