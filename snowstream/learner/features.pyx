# cython: cdivision=True
"""An example's features: those that the gate lets through are active, and all are counted.

The active ones are those of the strengths field, then the others, and then the bias.
"""

from libc.math cimport fabs, fabsf
from libc.stdint cimport UINT32_MAX

from snowstream.learner.activity cimport link_to_truth, set_key
from snowstream.learner.example cimport Feature, Field
from snowstream.learner.gate cimport Decision
from snowstream.learner.hashing cimport BIAS_KEY
from snowstream.learner.table cimport find_slot, row_at

# A weaker strength counts as 0: dividing by its square would overflow a float.
cdef double MIN_STRENGTH = 1e-12
# A field is rare if it was in less than this share of the examples.
cdef double RARE_SHARE = 0.25


cdef class Features(Activity):
    """The main link table's activity, filled from an example's features through the gate."""

    def __init__(self, layout, labels, Gate gate, bint has_bias, size_t max_links):
        super().__init__(layout, labels, max_links)
        self.gate = gate
        self.has_bias = has_bias

    cdef int look_up(self, Example example) except -1 nogil:
        cdef size_t f, count = 0
        cdef Field* field
        cdef Decision* decision
        self.make_room(<size_t>example.feature_count + 1)
        self.gate.decide(example)
        for f in range(example.field_count):
            field, decision = example.fields + f, self.gate.decisions + f
            decision.is_open = decision.is_open or is_rare_flag(self, example, field, decision)
            if decision.is_open:
                copy_keys(self, example, field, count)
                count += field.feature_count
        self.keys[count] = BIAS_KEY
        self.count = count + self.has_bias
        read_strengths(self, example)
        self.find_rows(0, self.count)
        return self.add_up()

    cdef int link_truth(self, Example example, const Lesson* lesson) except -1 nogil:
        """Gives every feature, active or not, a cell for the true label, and counts it there."""
        cdef size_t f, start = 0, spare = self.count, label = lesson.truth
        cdef bint is_counted = lesson.is_counted
        cdef Decision* decision
        cdef Field* field
        self.set_truth(label)
        if is_counted:
            look_up_closed(self, example)
        for f in range(example.field_count):
            field, decision = example.fields + f, self.gate.decisions + f
            if decision.is_open:
                link_field(self, example, field, start)
                if is_counted:
                    decision.lift = count_features(self, start, field.feature_count, lesson, True)
                start += field.feature_count
            elif is_counted:
                link_field(self, example, field, spare)
                decision.lift = count_features(self, spare, field.feature_count, lesson, False)
                spare += field.feature_count
        if self.has_bias:
            if not self.rows[start]:
                self.rows[start] = self.add_feature(BIAS_KEY, 0, "", 0)
            link_to_truth(self, start)
            if is_counted:
                count_features(self, start, 1, lesson, True)
        return 0

    def count_known(self, Example example not None):
        cdef size_t i, count = 0
        for i in range(example.feature_count):
            count += find_slot(self.table, example.features[i].key).row != 0
        return count

    cdef uint32_t add_feature(
        self, uint64_t key, uint64_t field_key, const char* token, size_t length
    ) except 0 nogil:
        cdef uint32_t tag = <uint32_t>field_key
        cdef uint32_t address = self.table.add_row(key, 1, FIELD_TAG_BYTES + length)
        cdef char* name = row_name(row_at(self.table.words, address), self.table.width)
        memcpy(name, &tag, FIELD_TAG_BYTES)
        memcpy(name + FIELD_TAG_BYTES, token, length)
        return address


cdef inline bint is_rare_flag(
    Features active, Example example, Field* field, Decision* decision
) noexcept nogil:
    """A rare field with its usual value, as in {"word": true}. Its presence is the feature, and
    like a word in a text it is too rare to earn a z of its own."""
    cdef size_t i
    cdef uint32_t address, examples = row_at(active.gate.table.words, decision.row).seen
    if not 0 < examples < RARE_SHARE * active.labels.total[0]:
        return False
    for i in range(field.first_feature, field.first_feature + field.feature_count):
        address = find_slot(active.table, example.features[i].key).row
        if 2 * <uint64_t>row_at(active.table.words, address).seen < examples:
            return False
    return True


cdef inline void copy_keys(
    Features active, Example example, Field* field, size_t start
) noexcept nogil:
    cdef size_t i
    cdef Feature* features = example.features + field.first_feature
    for i in range(field.feature_count):
        set_key(active, start + i, features[i].key)


cdef inline void look_up_closed(Features active, Example example) noexcept nogil:
    """Puts the features of closed fields after the active ones. Only counting needs them."""
    cdef size_t f, stop = active.count
    for f in range(example.field_count):
        if not active.gate.decisions[f].is_open:
            copy_keys(active, example, example.fields + f, stop)
            stop += example.fields[f].feature_count
    active.find_rows(active.count, stop)


cdef inline void read_strengths(Features active, Example example) noexcept nogil:
    cdef size_t i, weighted = 0
    cdef float* strengths = active.strengths
    if example.field_count and example.fields[0].is_strengths:
        weighted = example.fields[0].feature_count
    cdef double total = active.count - weighted
    cdef double absolute_total = total, square_total = total
    for i in range(weighted):
        strengths[i] = example.strengths[i] if fabs(example.strengths[i]) >= MIN_STRENGTH else 0
        total += strengths[i]
        absolute_total += fabsf(strengths[i])
        square_total += strengths[i] * strengths[i]
    for i in range(weighted, active.count):
        strengths[i] = 1
    active.weighted = weighted
    active.total, active.absolute_total, active.square_total = total, absolute_total, square_total


cdef inline int link_field(
    Features active, Example example, Field* field, size_t start
) except -1 nogil:
    cdef size_t i
    cdef Feature* feature = example.features + field.first_feature
    for i in range(start, start + field.feature_count):
        if not active.rows[i]:
            active.rows[i] = active.add_feature(
                feature.key, field.key, example.text + feature.token_start, feature.token_length
            )
        link_to_truth(active, i)
        feature += 1
    return 0


cdef inline float count_features(
    Features active, size_t start, size_t count, const Lesson* lesson, bint is_open
) noexcept nogil:
    """Returns the features' lift: by how much they favoured the true label before this count."""
    cdef size_t i, cell, opened = 0
    cdef float lift = 0, share = active.labels.share(lesson.truth)
    cdef float* words = active.table.words
    cdef uint32_t* counts = <uint32_t*>words + active.count_word
    cdef uint32_t step
    cdef Row* row
    for i in range(start, start + count):
        row, cell = row_at(words, active.rows[i]), active.truth.cells[i]
        lift += (counts[cell] - row.seen * share) / (row.seen + <float>1)
        step = min(lesson.times, UINT32_MAX - row.seen)  # A full row keeps its proportions.
        counts[cell] += step
        row.seen += step
        if is_open:
            opened += not row.was_open
            row.was_open = True
    active.table.open_count += opened
    return lift
