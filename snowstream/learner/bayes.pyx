# cython: cdivision=True
"""The two rules that only count. They keep no weights: they score from the links' counts."""

from libc.math cimport sqrt
from libc.stdint cimport uint32_t

from snowstream.learner.arithmetic cimport (
    ABSENT, Quad, double_log, quad_from_doubles, quad_load, quad_log, quad_max, quad_of, quad_store,
    quad_where_positive,
)
from snowstream.learner.arrays cimport Counts
from snowstream.learner.lesson cimport Lesson
from snowstream.learner.logarithms cimport Logarithms, logarithm
from snowstream.learner.table cimport NO_LABEL, Row, find_cell, row_at, row_cells, row_labels
from snowstream.learner.voter cimport Learner

# SNoW's weight for a feature that a node has not seen.
cdef double UNSEEN = -15


cdef class NaiveBayes(Learner):
    """SNoW's naive Bayes, in which a link weighs ln(count / positives)."""

    cdef void score_nodes(self) noexcept nogil:
        cdef size_t i, k, position, width = self.activity.table.width
        cdef double* positives = self.labels.positives
        cdef Row* row
        for k in range(self.label_count):
            self.scores[k] = ABSENT
            if positives[k] >= 1:
                self.scores[k] = double_log(positives[k] / max(self.labels.competed[k], 1.0))
                self.scores[k] += UNSEEN * self.activity.total
        for i in range(self.activity.count):
            row = row_at(self.activity.table.words, self.activity.rows[i])
            for position in range(row.capacity):
                k = row_labels(row)[position]
                if k != NO_LABEL:
                    self.scores[k] += self.activity.strengths[i] * self.weight(
                        row_cells(row) + position * width, k
                    )

    cdef double weight(self, float* cell, size_t label) noexcept nogil:
        cdef uint32_t count = (<uint32_t*>cell)[self.count_word]
        return double_log(count / max(self.labels.positives[label], 1.0)) - UNSEEN if count else 0


cdef class MultinomialBayes(Learner):
    """Naive Bayes with additive smoothing.

    A link adds ln(1 + count / smoothing), so only links that exist need be summed.
    """

    cdef float smoothing
    cdef double* masses  # N: for each label, the features counted.
    cdef Counts _masses

    def __init__(self, settings, *rest):
        super().__init__(settings, *rest)
        self.smoothing = settings.smoothing
        self._masses = Counts()
        self.activity.logarithms = Logarithms(self.smoothing)

    def arrays(self):
        return super().arrays() | {"masses": self._masses}

    cdef int fit_labels(self) except -1:
        self.masses = self._masses.hold(self.labels.padded_count)
        return Learner.fit_labels(self)

    cdef double scale(
        self, double count, double absolute_total, double square_total
    ) noexcept nogil:
        # Each feature counts once, whatever its strength.
        return 1 / sqrt(max(count, 1.0))

    cdef void score_nodes(self) noexcept nogil:
        cdef size_t k
        cdef Quad positives, score, known = quad_of(self.activity.counted)
        for k in range(0, self.label_count, 4):
            positives = quad_from_doubles(self.labels.positives + k)
            score = quad_load(self.activity.log_sums + k) - known * self.log_masses(k)
            score = (score + quad_log(quad_max(positives, quad_of(1)))) * quad_of(self.factor)
            # A label without examples has no prior.
            quad_store(
                self.scores + k,
                quad_where_positive(positives, score)
                + quad_where_positive(quad_of(1) - positives, quad_of(ABSENT)),
            )

    cdef inline Quad log_masses(self, size_t k) noexcept nogil:
        """ln(N / smoothing + V), for four labels."""
        cdef Quad vocabulary = quad_of(max(self.activity.table.open_count, <size_t>1))
        return quad_log(
            quad_from_doubles(self.masses + k) * quad_of(1 / self.smoothing) + vocabulary
        )

    cdef int learn(self, const Lesson* lesson) except -1 nogil:
        if lesson.is_counted:
            self.masses[lesson.truth] += <double>lesson.times * self.activity.count
        return 0

    cdef double weight(self, float* cell, size_t label) noexcept nogil:
        return logarithm(self.activity.logarithms, (<uint32_t*>cell)[self.count_word], False)

    cdef double part(self, size_t feature, size_t label) noexcept nogil:
        cdef float* words = self.activity.table.words
        cdef uint32_t address = self.activity.rows[feature]
        cdef size_t cell = find_cell(words, address, label, self.activity.table.width)
        cdef float log_masses[4]
        if not row_at(words, address).seen:
            return 0
        quad_store(log_masses, self.log_masses(label & ~(<size_t>3)))
        cdef double weight = self.weight(words + cell, label) if cell else 0
        return (weight - log_masses[label & 3]) * self.factor
