# cython: cdivision=True
"""A linear model of an example's standardised numbers, by full recursive least squares."""

from libc.math cimport isnan
from libc.stdint cimport uint64_t

from snowstream.learner.example cimport Field
from snowstream.learner.scales cimport Scale, clamp, find_scale

# Of a weight, in units of the labels' noise.
cdef double PRIOR_VARIANCE = 1
# A number further out counts as lying there.
cdef double MAX_DEVIATIONS = 4
# A field that is missing from this many examples gives up its column to a new one.
cdef double MAX_IDLE_EXAMPLES = 10_000
cdef double MAX_WEIGHT = 1e60


cdef inline double column_key(uint64_t key) noexcept:
    return <double>((key >> 12) + 1)


cdef class LeastSquares:
    """Column 0 is the constant. A field gets a column once it has had two different numbers."""

    def __init__(self, Table scales):
        self.scales, self._columns = scales, Reals()
        self.columns = <Column*>self._columns.hold(MAX_COLUMNS * sizeof(Column) // sizeof(double))
        self.kalman = Kalman(MAX_COLUMNS, PRIOR_VARIANCE)

    def arrays(self):
        return {"numbers.columns": self._columns, "numbers.covariance": self.kalman.stored}

    cdef size_t column_count(self) noexcept:
        cdef size_t count = 1
        while count < MAX_COLUMNS and self.columns[count].key:
            count += 1
        return count

    cdef size_t _find(self, double key, size_t hint, size_t count) noexcept:
        """The column, or 0. Fields mostly come in the order of their columns."""
        cdef size_t c
        if hint < count and self.columns[hint].key == key:
            return hint
        for c in range(1, count):
            if self.columns[c].key == key:
                return c
        return 0

    cdef void predict(self, Example example) noexcept:
        cdef size_t f, t, c, count = self.column_count()
        cdef Column* column
        for c in range(count):
            self.inputs[c], self.fields[c] = c == 0, -1
        c, self.has_strangers = 0, False
        for f in range(example.field_count):
            if not isnan(example.fields[f].number):
                c = self._find(column_key(example.fields[f].key), c + 1, count)
                self.has_strangers |= not c
                if c:
                    column, self.fields[c] = self.columns + c, f
                    distance = example.fields[f].number - column.mean
                    self.inputs[c] = clamp(distance / column.deviation, 0, MAX_DEVIATIONS)
        for t in range(TARGETS):
            self.values[t] = 0
            for c in range(count):
                self.values[t] += self.columns[c].weights[t] * self.inputs[c]

    cdef void learn(self, const double* errors, double weight, double recovery) noexcept:
        cdef size_t c, t, count = self.column_count()
        cdef double* weights
        self.kalman.loosen(count, recovery, PRIOR_VARIANCE)
        self.kalman.observe(self.inputs, count, 1 / weight)
        for c in range(count):
            weights = self.columns[c].weights
            for t in range(TARGETS):
                weights[t] = clamp(weights[t] + self.kalman.gain[c] * errors[t], 0, MAX_WEIGHT)

    cdef void follow_scales(self, Example example, double now) noexcept:
        """After the scales have seen the example last predicted. It makes columns for new fields,
        and restates the weights in the new scales, so that the function stays the same."""
        cdef size_t c, f, t, count = self.column_count()
        cdef Column* column
        cdef Field* field
        cdef Scale* scale
        for c in range(1, count):
            if self.fields[c] < 0:
                continue
            column = self.columns + c
            column.last_learned = now
            scale = find_scale(self.scales, example.fields[self.fields[c]].key)
            if scale:
                for t in range(TARGETS):
                    column.weights[t] = clamp(column.weights[t] / column.deviation, 0, 1e200)
                    self.columns.weights[t] += column.weights[t] * (scale.old.mean - column.mean)
                    self.columns.weights[t] = clamp(self.columns.weights[t], 0, MAX_WEIGHT)
                    column.weights[t] = clamp(column.weights[t] * scale.deviation, 0, MAX_WEIGHT)
                column.mean, column.deviation = scale.old.mean, scale.deviation
        c = 1
        for f in range(example.field_count if self.has_strangers else 0):
            while c < count and now - self.columns[c].last_learned < MAX_IDLE_EXAMPLES:
                c += 1
            if c == MAX_COLUMNS:
                return
            field = example.fields + f
            scale = NULL if isnan(field.number) else find_scale(self.scales, field.key)
            if scale and not self._find(column_key(field.key), 1, count):
                column, count = self.columns + c, max(count, c + 1)
                column.key, column.last_learned = column_key(field.key), now
                column.mean, column.deviation = scale.old.mean, scale.deviation
                column.weights[PLAIN] = column.weights[LOGARITHM] = 0
                self.kalman.reset(c, PRIOR_VARIANCE)
