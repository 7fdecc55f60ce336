# cython: cdivision=True
"""Rewrites a link table for new label indexes, in one walk."""

from libc.stdint cimport UINT32_MAX, uint16_t, uint32_t
from libc.stdlib cimport qsort
from libc.string cimport memcpy, memset

from snowstream.learner.activity cimport Activity
from snowstream.learner.arithmetic cimport prefetch
from snowstream.learner.arrays cimport Array
from snowstream.learner.table cimport (
    FIRST_ROW, MAX_CELL_WORDS, NO_LABEL, READ_AHEAD_UNITS, Row, Table, row_at, row_cells,
    row_labels, row_name, row_units,
)

cdef extern from "snowstream/learner/pages.h":
    void* pages_take(size_t size)
    void pages_release(void* block, size_t size)

cdef enum:
    # Old pages are given back this much at a time: one huge page.
    MOVED_UNITS = 1 << 18

# Added to each count in a mean, since a label that was only ever a rival has none.
cdef double SMOOTHING = 0.01


# How one word of the cells of merged labels becomes one.
cpdef enum Merge:
    SUM_OF_COUNTS
    HIGHEST_COUNT
    LOWEST
    MEAN  # Of the linked weights, each by how often its label had the feature.
    EXTREMES  # The highest positive weight plus the lowest negative one.


# Where an old label goes.
cdef struct Move:
    uint16_t label  # The new index, or NO_LABEL.
    bint is_merged


# A cell that stays.
cdef struct Kept:
    int label
    int old_label
    float* cell


cdef class LinkRewriter:
    """Moves the cells of one table to their labels' new indexes, merging and dropping some.

    As in compaction, rows go to new pages and the old ones are given back on the way.
    """

    cdef Table table
    cdef size_t count_word
    cdef Merge merges[MAX_CELL_WORDS]
    cdef Move* moves  # For each old label.
    cdef Kept* kept  # Of the present row.
    cdef Array _moves, _kept

    def __init__(self, Activity activity, dict merges, list indexes, list groups):
        """`merges` is by word; a weight's default is MEAN. `groups` is by new index."""
        self.table, self.count_word = activity.table, activity.count_word
        for word, bounds in enumerate(self.table.bounds):
            self.merges[word] = merges.get(word, MEAN if bounds else SUM_OF_COUNTS)
        self._moves, self._kept = Array(), Array()
        self.moves = <Move*>self._moves.fit(len(indexes) * sizeof(Move))
        self.kept = <Kept*>self._kept.fit(len(indexes) * sizeof(Kept))
        for old, new in enumerate(indexes):
            self.moves[old].label = NO_LABEL if new < 0 else new
            self.moves[old].is_merged = new >= 0 and len(groups[new]) > 1

    def rewrite(self):
        """The table's `label_count` must be the new one."""
        cdef Table table = self.table
        if table.gap_end:
            table.compact(table.end)
        cdef float* old = table.words
        cdef size_t stop, indexed, released = 0, address = FIRST_ROW
        cdef size_t old_end = table.end, old_allocated = table.allocated
        cdef Row* row
        cdef float* fresh = <float*>pages_take(8 * old_allocated)
        if not fresh:
            raise MemoryError
        table._empty_index(table.slot_count)
        table.words, table.end = fresh, FIRST_ROW
        table.wasted = table.row_count = table.link_count = table.open_count = 0
        memset(table.reusable, 0, sizeof(table.reusable))
        while address < old_end:
            stop, indexed = min(released + MOVED_UNITS, old_end), table.end
            while address < stop:
                row = row_at(old, address)
                prefetch(row_at(old, address + READ_AHEAD_UNITS))
                address += row_units(row, table.width)
                if row.key:
                    self.move_row(row)
            table._index_from(indexed)
            if stop < old_end:
                pages_release(row_at(old, released), 8 * MOVED_UNITS)
                released = stop
        pages_release(row_at(old, released), 8 * (old_allocated - released))

    cdef int move_row(self, Row* old) except -1:
        cdef size_t position, label, count = 0, merged = 0, lost = 0
        cdef size_t width = self.table.width
        cdef float* cell
        for position in range(old.capacity):
            label, cell = row_labels(old)[position], row_cells(old) + position * width
            if label == NO_LABEL:
                continue
            if self.moves[label].label == NO_LABEL:
                lost += (<uint32_t*>cell)[self.count_word]
            else:
                self.kept[count] = Kept(self.moves[label].label, label, cell)
                count += 1
                merged += self.moves[label].is_merged
        # If only dropped labels had the feature, the other links were made against them.
        if not count or 0 < old.seen <= lost:
            return 0
        if merged > 1:
            count = self.merge_kept(count)
        return self.append_row(old, count, old.seen - min(lost, <size_t>old.seen))

    cdef size_t merge_kept(self, size_t count) noexcept:
        """Leaves one cell for each new label, and returns how many."""
        cdef size_t word, stop, start = 0, left = 0
        cdef Kept* kept = self.kept
        # Sums round by their order, which must not be that of the cells in memory.
        qsort(kept, count, sizeof(Kept), compare_kept)
        while start < count:
            stop = start + 1
            while stop < count and kept[stop].label == kept[start].label:
                stop += 1
            if stop - start > 1:
                for word in range(self.table.width):
                    self.merge_word(kept + start, stop - start, word)
            kept[left] = kept[start]
            left, start = left + 1, stop
        return left

    cdef void merge_word(self, Kept* group, size_t count, size_t word) noexcept:
        """The result goes to the first cell."""
        cdef size_t i
        cdef Merge merge = self.merges[word]
        cdef float* value = group[0].cell + word
        cdef uint32_t* tally = <uint32_t*>value
        if merge == MEAN:
            value[0] = mean_weight(group, count, word, self.count_word)
        elif merge == EXTREMES:
            value[0] = sum_of_extremes(group, count, word)
        elif merge == LOWEST:
            for i in range(1, count):
                value[0] = min(value[0], group[i].cell[word])
        elif merge == HIGHEST_COUNT:
            for i in range(1, count):
                tally[0] = max(tally[0], (<uint32_t*>group[i].cell)[word])
        else:
            for i in range(1, count):
                tally[0] += min((<uint32_t*>group[i].cell)[word], <uint32_t>UINT32_MAX - tally[0])

    cdef int append_row(self, Row* old, size_t count, uint32_t seen) except -1:
        cdef Table table = self.table
        cdef size_t i, position, width = table.width
        cdef uint32_t address = table._allocate(count, old.name_length)
        cdef Row* row = row_at(table.words, address)
        row.key, row.seen, row.size = old.key, seen, count
        row.last_learned, row.was_open = old.last_learned, old.was_open
        for i in range(count):
            position = self.kept[i].label if row.is_dense else i
            row_labels(row)[position] = self.kept[i].label
            memcpy(row_cells(row) + position * width, self.kept[i].cell, 4 * width)
        memcpy(row_name(row, width), row_name(old, width), old.name_length)
        table.row_count += 1
        table.link_count += count
        table.open_count += row.was_open
        return 0


cdef float mean_weight(Kept* group, size_t count, size_t word, size_t count_word) noexcept:
    """A weight whose bits are all 0 is not linked, and a linked one of 0 is -0."""
    cdef size_t i
    cdef uint32_t* bits
    cdef double total = 0, examples = 0
    for i in range(count):
        bits = <uint32_t*>group[i].cell
        if bits[word]:
            total += (bits[count_word] + SMOOTHING) * group[i].cell[word]
            examples += bits[count_word] + SMOOTHING
    if not examples:
        return 0
    cdef float mean = total / examples
    return mean if mean else -0.0


cdef float sum_of_extremes(Kept* group, size_t count, size_t word) noexcept:
    cdef size_t i
    cdef float highest = 0, lowest = 0
    for i in range(count):
        highest, lowest = max(highest, group[i].cell[word]), min(lowest, group[i].cell[word])
    return highest + lowest


cdef int compare_kept(const void* first, const void* second) noexcept nogil:
    cdef const Kept* a = <const Kept*>first
    cdef const Kept* b = <const Kept*>second
    return a.label - b.label if a.label != b.label else a.old_label - b.old_label
