# cython: cdivision=True
"""The range of a number's recent labels, which keeps a wild one from the learners."""

from snowstream.learner.arithmetic cimport double_log

from snowstream.learner.settings import MAX_QUANTITY

# The range is that of the last SPAN to twice as many labels.
cdef double SPAN = 1024
# The fence stands this many ranges beyond either end.
cdef double REACH = 1
# With fewer labels, a wild one cannot be told from the others.
cdef double MIN_LABELS = 3
# Each further witness is asked for after this many labels.
cdef double LABELS_PER_WITNESS = 16
cdef double MEAN_SPAN = 1000
cdef double max_quantity = MAX_QUANTITY


cdef class Fence:
    """The recent labels' range, mean and deviation."""

    def __init__(self):
        self.stored = Reals()
        self.state = <FenceState*>self.stored.hold(sizeof(FenceState) // sizeof(double))

    cdef bint is_set(self) noexcept:
        return self.state.count >= MIN_LABELS

    cdef void observe(self, double label) noexcept:
        cdef FenceState* state = self.state
        add_label(&state.old, label)
        add_label(&state.young, label)
        if state.young.count >= SPAN:
            state.old, state.young.count = state.young, 0
        state.count += 1
        state.ties += ((label == state.last) - state.ties) / min(max(state.count, 1.0), MEAN_SPAN)
        state.last = label
        cdef size_t rank = state.count >= MIN_LABELS
        rank += state.count >= LABELS_PER_WITNESS
        state.low, state.high = -state.old.lowest[rank], state.old.highest[rank]
        if state.count <= MIN_LABELS:
            label = state.mean = (state.low + state.high) / 2
            state.positives = 0
        if self.limit(label) > 1 / max_quantity:
            state.positives += 1
            state.log_mean += (double_log(self.limit(label)) - state.log_mean) / min(
                max(state.positives, 1.0), MEAN_SPAN
            )
        cdef double rate = 1 / min(state.count, MEAN_SPAN)
        cdef double distance = self.limit(label) - state.mean
        state.mean += rate * distance
        state.deviation += rate * (abs(distance) - state.deviation)

    cdef double limit(self, double number) noexcept:
        """The nearest number inside the fence. Even NaN ends up inside."""
        cdef double reach = REACH * (self.state.high - self.state.low)
        cdef double low = max(self.state.low - reach, -max_quantity)
        cdef double high = min(self.state.high + reach, max_quantity)
        number = number if number > low else low
        return number if number < high else high


cdef inline void add_label(Extremes* extremes, double label) noexcept:
    insert(extremes.highest, extremes.count, label)
    insert(extremes.lowest, extremes.count, -label)
    extremes.count += 1


cdef inline void insert(double* highest, double count, double number) noexcept:
    cdef size_t i
    for i in range(WITNESSES):
        if i >= count or number > highest[i]:
            highest[i], number = number, highest[i]
