# cython: cdivision=True
"""Chooses how to split a tree's rows: the best of a few random tests."""

cimport cython
from libc.math cimport fabs, sqrt
from libc.stdint cimport uint8_t

from snowstream.learner.arithmetic cimport (
    ABSENT, Quad, float_max, float_min, quad_between, quad_load, quad_max, quad_min, quad_of,
    quad_store, quad_where_positive,
)
from snowstream.learner.chance cimport random_bits
from snowstream.learner.window cimport Column, Outcome

from snowstream.learner.settings import MAX_LABELS

cdef enum:
    # The usual number of tries is the root of the number of columns, and at least this.
    # Numbers get twice as many: a careless split costs them more.
    MIN_USUAL_TRIES = 3
    # How often a column is drawn, in search of one in which two rows differ.
    COLUMN_DRAWS = 6
    # A column whose field the gate has closed is drawn this many times less often.
    CLOSED_ODDS = 8

# A side with less of the weight is empty, but for rounding.
cdef float MIN_SIDE_SHARE = 1e-5


@cython.final
cdef class Splitter:
    """Each try takes two rows with different targets, a column in which they differ, and four
    cuts. The best cut leaves the least squared error, which for labels is the Gini impurity."""

    def __init__(self, Window window, bint is_numeric):
        self.window, self.is_numeric = window, is_numeric
        self._groups = Array()
        self._groups.fit(MAX_LABELS)

    cdef Split choose(self, const uint16_t* slots, size_t count) noexcept nogil:
        """The rows must not all have one target."""
        cdef Sample* sample = &self.sample
        cdef Split best = Split(0, -1)
        cdef float best_gain = 0
        cdef float[4] cuts, gains
        cdef const float* one
        cdef const float* other
        cdef size_t lane, _
        cdef int column
        cdef uint64_t bits
        take_sample(self, slots, count)
        cdef size_t usual = <size_t>sqrt(self.window.extent.column_count)
        usual = max(usual, <size_t>MIN_USUAL_TRIES) * (2 if self.is_numeric else 1)
        # Greedy and careless splits side by side make the trees differ more.
        for _ in range(1 + below(draw(self), 2 * usual - 1)):
            bits = draw(self)
            find_pair(sample, bits, &one, &other)
            column = find_column(self, one, other)
            if column < 0:
                continue
            find_cuts(self, one[column], other[column], column, bits >> 32, cuts)
            quad_store(gains, gains_of(sample, column, cuts, self.window.reaches[column]))
            for lane in range(4):
                if gains[lane] > best_gain:
                    best_gain, best = gains[lane], Split(cuts[lane], column)
        return best


cdef inline uint64_t draw(Splitter splitter) noexcept nogil:
    splitter.draws += 1
    return random_bits(splitter.draws, 0)


cdef inline size_t below(uint64_t bits, size_t bound) noexcept nogil:
    """From the lowest 16 bits."""
    return (bits & 0xFFFF) * bound >> 16


cdef inline void take_sample(Splitter splitter, const uint16_t* slots, size_t count) noexcept nogil:
    cdef uint16_t[SAMPLE_ROWS] picked
    cdef size_t i, step, start
    if count > SAMPLE_ROWS:
        step = (count + <size_t>SAMPLE_ROWS - 1) // <size_t>SAMPLE_ROWS
        start = below(draw(splitter), step)
        count = (count - start + step - 1) // step
        for i in range(count):
            picked[i] = slots[start + i * step]
        slots = picked
    splitter.sample.count = count
    if splitter.is_numeric:
        sample_numbers(splitter.window, &splitter.sample, slots)
    else:
        sample_labels(splitter.window, &splitter.sample, slots, <uint8_t*>splitter._groups.data)


cdef inline void sample_numbers(
    Window window, Sample* sample, const uint16_t* slots
) noexcept nogil:
    """One group. Its numbers are centred and scaled, so that their squares fit a float."""
    cdef size_t i
    cdef Outcome outcome
    cdef double mean = 0, spread = 1e-30
    for i in range(sample.count):
        mean += window.outcomes[slots[i]].target
    mean /= sample.count
    for i in range(sample.count):
        spread += fabs(window.outcomes[slots[i]].target - mean)
    cdef double scale = 1 / spread
    sample.weight = sample.totals[0] = 0
    for i in range(sample.count):
        outcome = window.outcomes[slots[i]]
        sample.rows[i] = window.values + slots[i] * window.stride
        sample.weights[i] = outcome.weight
        sample.amounts[i] = outcome.weight * (outcome.target - mean) * scale
        sample.weight += outcome.weight
        sample.totals[0] += sample.amounts[i]
    sample.group_count, sample.ends[0] = 1, sample.count


cdef inline void sample_labels(
    Window window, Sample* sample, const uint16_t* slots, uint8_t* groups
) noexcept nogil:
    """A counting sort. `groups` has each label's group plus 1, and is all 0 before and after."""
    cdef size_t i, group, place, size, found = 0
    cdef uint16_t[SAMPLE_ROWS + 1] labels
    cdef uint8_t[SAMPLE_ROWS] row_groups
    cdef uint16_t label
    for i in range(sample.count):
        label = <uint16_t>window.outcomes[slots[i]].target
        if not groups[label]:
            labels[found], sample.ends[found], sample.totals[found] = label, 0, 0
            found += 1
            groups[label] = found
        row_groups[i] = groups[label] - 1
        sample.ends[row_groups[i]] += 1
    place = 0
    for group in range(found):
        size, sample.ends[group] = sample.ends[group], place
        place += size
        groups[labels[group]] = 0
    sample.group_count, sample.weight = found, 0
    cdef float weight
    for i in range(sample.count):
        group, weight = row_groups[i], window.outcomes[slots[i]].weight
        place = sample.ends[group]
        sample.ends[group] += 1
        sample.rows[place] = window.values + slots[i] * window.stride
        sample.weights[place] = sample.amounts[place] = weight
        sample.totals[group] += weight
        sample.weight += weight


cdef inline void find_pair(
    const Sample* sample, uint64_t bits, const float** one, const float** other
) noexcept nogil:
    """Two rows; of different groups, if there are several."""
    cdef size_t group = 0, first = below(bits, sample.count), start = first, end = first + 1
    if sample.group_count > 1:
        while sample.ends[group] <= first:
            group += 1
        start, end = sample.ends[group - 1] if group else 0, sample.ends[group]
    cdef size_t second = below(bits >> 16, sample.count - (end - start))
    one[0], other[0] = sample.rows[first], sample.rows[second + (end - start) * (second >= start)]


cdef inline int find_column(Splitter splitter, const float* one, const float* other) noexcept nogil:
    """One in which the two rows differ, or -1. Where few do, it is the next from a random one.
    """
    cdef const Column* columns = splitter.window.columns
    cdef size_t _, column, width = splitter.window.extent.column_count
    cdef uint64_t bits
    cdef int closed = -1
    for _ in range(COLUMN_DRAWS):
        bits = draw(splitter)
        column = below(bits, width)
        if one[column] != other[column]:
            if columns[column].is_open or not below(bits >> 16, CLOSED_ODDS):
                return column
    for _ in range(width):
        column = column + 1 if column + 1 < width else 0
        if one[column] != other[column]:
            if columns[column].is_open:
                return column
            closed = column
    return closed


cdef inline void find_cuts(
    Splitter splitter, float one, float other, size_t column, uint64_t bits, float* cuts
) noexcept nogil:
    """The first tells the two rows apart. The others are values of the sample."""
    cdef const Sample* sample = &splitter.sample
    cdef float low = float_min(one, other), high = float_max(one, other)
    cdef size_t lane
    cuts[0] = one
    if splitter.window.reaches[column]:
        cuts[0] = low + (high - low) * (<float>below(bits, 1024) / <float>1024)
        if low == ABSENT or cuts[0] >= high:
            cuts[0] = low
    bits = draw(splitter)
    for lane in range(1, 4):
        cuts[lane] = sample.rows[below(bits >> 16 * lane, sample.count)][column]


cdef inline Quad gains_of(
    const Sample* sample, size_t column, const float* cuts, float reach
) noexcept nogil:
    """For each cut, the sum over its two sides and the groups of amount squared over weight; 0 if
    a side is empty."""
    cdef size_t group, i = 0
    cdef Quad high = quad_load(cuts), low = high - quad_of(reach), zero = quad_of(0)
    cdef Quad inside, amount, rest, weight = zero, squares = zero, other_squares = zero
    for group in range(sample.group_count):
        amount = zero
        while i < sample.ends[group]:
            inside = quad_of(sample.rows[i][column])
            amount = amount + quad_between(inside, low, high, quad_of(sample.amounts[i]))
            weight = weight + quad_between(inside, low, high, quad_of(sample.weights[i]))
            i += 1
        rest = quad_of(sample.totals[group]) - amount
        squares, other_squares = squares + amount * amount, other_squares + rest * rest
    cdef Quad least = quad_of(sample.weight * MIN_SIDE_SHARE)
    rest = quad_of(sample.weight) - weight
    cdef Quad gain = squares / quad_max(weight, least) + other_squares / quad_max(rest, least)
    return quad_where_positive(quad_min(weight, rest) - least, gain)
