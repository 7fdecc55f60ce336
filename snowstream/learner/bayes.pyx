# cython: cdivision=True
"""The two rules that only count. A link's lane holds the logarithm that its count adds."""

from libc.math cimport sqrt
from libc.stdint cimport uint32_t

from snowstream.learner.activity cimport Links, lane_sums
from snowstream.learner.arithmetic cimport (
    ABSENT, Quad, double_log, float_log, quad_column, quad_from_doubles, quad_log, quad_max,
    quad_of, quad_store, quad_where_positive,
)
from snowstream.learner.arrays cimport Counts
from snowstream.learner.table cimport find_cell, row_at

# SNoW's weight for a feature that a node has not seen.
cdef double UNSEEN = -15

cdef enum:
    # Most counts are small, so their logarithms are looked up.
    TABULATED_COUNTS = 1024


cdef class NaiveBayes(Learner):
    """w = ln(count / positives). One lane holds ln(count); the next is 1, to mark the link."""

    cdef void score(self) noexcept:
        cdef size_t k
        cdef double log_positives, seen
        cdef float* log_counts = lane_sums(self.activity, self.lane)
        cdef float* marks = lane_sums(self.activity, self.lane + 1)
        for k in range(self.label_count):
            self.scores[k] = ABSENT
            if self.labels.positives[k] >= 1:
                log_positives = double_log(self.labels.positives[k])
                seen = marks[4 * k]
                self.scores[k] = (
                    log_positives - double_log(max(self.labels.contests[k], 1.0))
                    + log_counts[4 * k] - seen * log_positives
                    + (self.activity.total - seen) * UNSEEN
                )

    cdef int learn(self, size_t truth, bint is_counted, bint counts_mistakes) except -1:
        cdef size_t i
        if is_counted and self.ceilings[truth] > 0:
            for i in range(self.activity.counted):
                self.refresh(self.activity.truth.cells[i])
        return 0

    cdef void refresh(self, size_t cell) noexcept:
        cdef float* words = self.activity.table.words
        cdef uint32_t count = (<uint32_t*>words)[cell + self.count_word]
        words[cell + self.lane] = double_log(count) if count else 0
        words[cell + self.lane + 1] = count != 0

    cdef double part(self, size_t feature, size_t label) noexcept:
        cdef float* words = self.activity.table.words
        cdef size_t width = self.activity.table.width
        cdef size_t cell = find_cell(words, self.activity.rows[feature], label, width)
        cdef double weight = UNSEEN
        if cell and words[cell + self.lane + 1]:
            weight = words[cell + self.lane] - double_log(self.labels.positives[label])
        return weight * self.activity.strengths[feature]


cdef class MultinomialBayes(Learner):
    """The lane holds ln(1 + count / smoothing), so only links that exist need be summed."""

    cdef float smoothing
    cdef float logarithms[TABULATED_COUNTS]
    cdef double* masses  # N: for each label, the features counted.
    cdef Counts _masses

    def __init__(self, settings, *rest):
        super().__init__(settings, *rest)
        self.smoothing = settings.smoothing
        self._masses = Counts()
        for count in range(TABULATED_COUNTS):
            self.logarithms[count] = float_log(1 + count / self.smoothing)

    def arrays(self):
        return [*super().arrays(), self._masses]

    cdef int fit_labels(self) except -1:
        self.masses = self._masses.hold(self.labels.padded_count)
        return Learner.fit_labels(self)

    cdef double scale(self, double count, double absolute_total, double square_total) noexcept:
        # Each feature counts once, whatever its strength.
        return 1 / sqrt(max(count, 1.0))

    cdef void score(self) noexcept:
        cdef size_t k
        cdef float* sums = lane_sums(self.activity, self.lane)
        cdef Quad scale = quad_of(self.factor), known = quad_of(self.activity.known_count)
        cdef Quad positives, score
        for k in range(0, self.label_count, 4):
            positives = quad_from_doubles(self.labels.positives + k)
            score = quad_column(sums + 4 * k) - known * self.log_mass(k)
            score = (score + quad_log(quad_max(positives, quad_of(1)))) * scale
            # A label without examples has no prior.
            quad_store(
                self.scores + k,
                quad_where_positive(positives, score)
                + quad_where_positive(quad_of(1) - positives, quad_of(ABSENT)),
            )

    cdef inline Quad log_mass(self, size_t k) noexcept:
        """ln(N / smoothing + V), for four labels."""
        cdef Quad vocabulary = quad_of(max(self.activity.table.open_count, <size_t>1))
        return quad_log(
            quad_from_doubles(self.masses + k) * quad_of(1 / self.smoothing) + vocabulary
        )

    cdef int learn(self, size_t truth, bint is_counted, bint counts_mistakes) except -1:
        cdef size_t i
        cdef uint32_t count
        cdef Links* links = &self.activity.truth
        cdef float* words = self.activity.table.words
        if not is_counted or self.ceilings[truth] < 0:
            return 0
        self.masses[truth] += links.count
        # Closed features too: when their field opens, all labels must be equally up to date.
        for i in range(self.activity.counted):
            count = (<uint32_t*>words)[links.cells[i] + self.count_word]
            words[links.cells[i] + self.lane] = (
                self.logarithms[count]
                if count < TABULATED_COUNTS
                else float_log(1 + count / self.smoothing)
            )
        return 0

    cdef double part(self, size_t feature, size_t label) noexcept:
        cdef float* words = self.activity.table.words
        cdef uint32_t address = self.activity.rows[feature]
        cdef size_t cell = find_cell(words, address, label, self.activity.table.width)
        cdef float log_masses[4]
        if not row_at(words, address).seen:
            return 0
        quad_store(log_masses, self.log_mass(label & ~(<size_t>3)))
        return ((words[cell + self.lane] if cell else 0) - log_masses[label & 3]) * self.factor
