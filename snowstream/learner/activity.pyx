# cython: cdivision=True
"""One example as the learners see it: its open features, their rows, and the sums of their links.

Each feature is looked up once, and one pass over its links serves all labels and learners.
"""

from libc.math cimport fabs, fabsf
from libc.stdint cimport UINT32_MAX, uint16_t
from libc.string cimport memcpy, memset

from snowstream.learner.arithmetic cimport Quad, prefetch, quad_load, quad_of, quad_store
from snowstream.learner.example cimport Field
from snowstream.learner.gate cimport Verdict
from snowstream.learner.table cimport (
    Row, Slot, find_cell, find_slot, home_slot, row_at, row_cells, row_labels, row_name,
)

# A weaker strength counts as 0: dividing by its square would overflow a float.
cdef double MIN_STRENGTH = 1e-12


cdef class Activity:
    def __init__(self, layout, Labels labels, Gate gate, bint has_bias):
        self.table = Table(layout.columns)
        self.labels = labels
        self.gate = gate
        self.has_bias = has_bias
        self.lane_count = len(layout.takes_strength)
        self.count_word = layout.count_word
        for lane, takes_strength in enumerate(layout.takes_strength):
            self.takes_strength[lane] = takes_strength
        self._memory, self._sums = Array(), Array()

    cdef int look_up(self, Example example) except -1:
        if example.feature_count >= self._room:
            self._make_room(2 * <size_t>example.feature_count + 1)
        self.gate.judge(example)
        gather_keys(self, example)
        read_strengths(self, example)
        find_rows(self.table, self.keys, self.rows, self.count)
        return 0

    cdef int add_up(self) except -1:
        cdef size_t i, lane, size = self.lane_count * self.labels.padded_count * sizeof(float)
        cdef size_t width = self.table.width, known_count = 0
        cdef float* words = self.table.words
        cdef float* sums
        cdef uint32_t* rows = self.rows
        cdef Quad takes, factor
        self.sums = <float*>memset(self._sums.fit(size), 0, size)
        for lane in range(0, self.lane_count, 4):
            sums = lane_sums(self, lane)
            takes = quad_load(self.takes_strength + lane)
            for i in range(self.weighted):
                factor = quad_of(self.strengths[i]) * takes + (quad_of(1) - takes)
                add_row(row_at(words, rows[i]), lane, width, factor, sums)
            for i in range(self.weighted, self.count):
                add_row(row_at(words, rows[i]), lane, width, quad_of(1), sums)
        for i in range(self.count):
            known_count += row_at(words, rows[i]).seen != 0
        self.known_count = known_count
        return 0

    cdef int link_truth(self, Example example, size_t label, bint is_counted) except -1:
        """Gives every feature, open or not, a cell for the true label, and counts it there."""
        cdef size_t f, start = 0, spare = self.count
        cdef double total = self.labels.total[0]
        cdef float share = self.labels.positives[label] / total if total else 0
        cdef Verdict* verdict
        cdef Field* field
        self._truth_label = label
        self.truth.count, self.truth.weighted = self.count, self.weighted
        for f in range(example.field_count):
            field, verdict = example.fields + f, self.gate.verdicts + f
            if verdict.is_open:
                link_field(self, example, field, start)
                if is_counted:
                    verdict.lift = count_features(self, start, field.feature_count, share, True)
                start += field.feature_count
            elif is_counted:
                copy_keys(self.table, example, field, self.keys + spare)
                find_rows(self.table, self.keys + spare, self.rows + spare, field.feature_count)
                link_field(self, example, field, spare)
                verdict.lift = count_features(self, spare, field.feature_count, share, False)
                spare += field.feature_count
        self.counted = spare
        if self.has_bias:
            if not self.rows[start]:
                self.rows[start] = self.add_feature(BIAS_KEY, 0, "", 0)
            link_feature(self, start)
            if is_counted:
                count_features(self, start, 1, share, True)
        return 0

    cdef Links* find_links(self, size_t label) noexcept:
        """The label's cells that exist. They are valid until links are next found or made."""
        if label == self._truth_label:
            return &self.truth
        cdef size_t i, cell, found = 0, width = self.table.width
        cdef float* words = self.table.words
        cdef size_t* cells = self._found.cells
        cdef float* strengths = self._found.strengths
        for i in range(self.count):
            cell = find_cell(words, self.rows[i], label, width)
            cells[found], strengths[found] = cell, self.strengths[i]
            found += cell != 0
        self._found.count, self._found.weighted = found, min(found, self.weighted)
        return &self._found

    cdef Links* make_links(self, size_t label) except NULL:
        """The label's cells for all open features, in their order."""
        if label == self._truth_label:
            return &self.truth
        cdef size_t i, cell, width = self.table.width
        cdef uint32_t address
        for i in range(self.count):
            address = self.rows[i]
            cell = find_cell(self.table.words, address, label, width)
            if not cell:
                cell = self.table.add_cell(self.rows + i, label)
                if self.rows[i] != address:
                    self.truth.cells[i] = find_cell(
                        self.table.words, self.rows[i], self._truth_label, width
                    )
            self._found.cells[i] = cell
        memcpy(self._found.strengths, self.strengths, self.count * sizeof(float))
        self._found.count, self._found.weighted = self.count, self.weighted
        return &self._found

    cdef uint32_t add_feature(
        self, uint64_t key, uint64_t field_key, const char* token, size_t length
    ) except 0:
        cdef uint32_t field_tag = <uint32_t>field_key
        cdef uint32_t address = self.table.add_row(key, 1, FIELD_TAG_BYTES + length)
        cdef char* name = row_name(row_at(self.table.words, address), self.table.width)
        memcpy(name, &field_tag, FIELD_TAG_BYTES)
        memcpy(name + FIELD_TAG_BYTES, token, length)
        return address

    cdef int _make_room(self, size_t count) except -1:
        self.keys = <uint64_t*>self._memory.fit(count * (3 * 8 + 3 * 4))
        self.truth.cells = <size_t*>(self.keys + count)
        self._found.cells = self.truth.cells + count
        self.rows = <uint32_t*>(self._found.cells + count)
        self.truth.strengths = self.strengths = <float*>(self.rows + count)
        self._found.strengths = self.strengths + count
        self._room = count
        return 0


cdef inline void copy_keys(Table table, Example example, Field* field, uint64_t* keys) noexcept:
    cdef size_t i, slot_count = table.slot_count
    cdef Slot* slots = table.slots
    cdef Feature* features = example.features + field.first_feature
    for i in range(field.feature_count):
        keys[i] = features[i].key
        prefetch(slots + home_slot(features[i].key >> 32, slot_count))


cdef inline void gather_keys(Activity activity, Example example) noexcept:
    cdef size_t f, count = 0
    for f in range(example.field_count):
        if activity.gate.verdicts[f].is_open:
            copy_keys(activity.table, example, example.fields + f, activity.keys + count)
            count += example.fields[f].feature_count
    activity.keys[count] = BIAS_KEY
    activity.count = count + activity.has_bias


cdef inline void read_strengths(Activity activity, Example example) noexcept:
    cdef size_t i, weighted = 0
    cdef float* strengths = activity.strengths
    if example.field_count and example.fields[0].is_strengths:
        weighted = example.fields[0].feature_count
    cdef double total = activity.count - weighted
    cdef double absolute_total = total, square_total = total
    for i in range(weighted):
        strengths[i] = example.strengths[i] if fabs(example.strengths[i]) >= MIN_STRENGTH else 0
        total += strengths[i]
        absolute_total += fabsf(strengths[i])
        square_total += strengths[i] * strengths[i]
    for i in range(weighted, activity.count):
        strengths[i] = 1
    activity.weighted = weighted
    activity.total, activity.absolute_total = total, absolute_total
    activity.square_total = square_total


cdef inline void find_rows(Table table, uint64_t* keys, uint32_t* rows, size_t count) noexcept:
    cdef size_t i
    for i in range(count):
        rows[i] = find_slot(table, keys[i]).row


cdef inline void add_row(Row* row, size_t lane, size_t width, Quad factor, float* sums) noexcept:
    cdef size_t position
    cdef float* cell = row_cells(row) + lane
    cdef float* target
    cdef uint16_t* labels = row_labels(row)
    if row.is_dense:
        for position in range(row.capacity):
            quad_store(sums, quad_load(sums) + quad_load(cell) * factor)
            sums += 4
            cell += width
    else:
        for position in range(row.size):
            target = sums + 4 * <size_t>labels[position]
            quad_store(target, quad_load(target) + quad_load(cell) * factor)
            cell += width


cdef inline int link_field(Activity activity, Example example, Field* field, size_t start) except -1:
    cdef size_t i
    cdef Feature* feature = example.features + field.first_feature
    for i in range(start, start + field.feature_count):
        if not activity.rows[i]:
            activity.rows[i] = activity.add_feature(
                feature.key, field.key, example.text + feature.token_start, feature.token_length
            )
        link_feature(activity, i)
        feature += 1
    return 0


cdef inline int link_feature(Activity activity, size_t i) except -1:
    cdef size_t label = activity._truth_label
    cdef size_t cell = find_cell(activity.table.words, activity.rows[i], label, activity.table.width)
    if not cell:
        cell = activity.table.add_cell(activity.rows + i, label)
    activity.truth.cells[i] = cell
    row_at(activity.table.words, activity.rows[i]).stamp = activity.table.clock
    return 0


cdef inline float count_features(
    Activity activity, size_t start, size_t count, float share, bint is_open
) noexcept:
    """Returns the features' lift: by how much they favoured the true label before this count."""
    cdef size_t i, opened = 0
    cdef float lift = 0
    cdef float* words = activity.table.words
    cdef uint32_t* counts = <uint32_t*>words + activity.count_word
    cdef uint32_t step
    cdef Row* row
    for i in range(start, start + count):
        row = row_at(words, activity.rows[i])
        lift += (counts[activity.truth.cells[i]] - row.seen * share) / (row.seen + <float>1)
        step = row.seen != UINT32_MAX  # A full row keeps its proportions.
        counts[activity.truth.cells[i]] += step
        row.seen += step
        if is_open:
            opened += not row.was_open
            row.was_open = True
    activity.table.open_count += opened
    return lift
