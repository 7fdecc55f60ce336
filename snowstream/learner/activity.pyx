# cython: cdivision=True
"""One example as the learners see it: its active features, their rows, and the sums of their links.

Each feature is looked up once, and one pass over its links serves all labels and four learners.
"""

from libc.string cimport memcpy, memset

from snowstream.learner.summing cimport CACHE_LINE, LANES, LOGARITHMS, add_rows
from snowstream.learner.table cimport find_slot, likely_row


cdef class Activity:
    def __init__(self, layout, Labels labels):
        self.table = Table(layout.columns)
        self.labels = labels
        self.lane_count, self.count_word = layout.lane_count, layout.count_word
        self._memory, self._sums = Array(), Array()

    cdef int make_room(self, size_t count) except -1:
        """For that many features. Those that are there may be lost."""
        if count <= self._room:
            return 0
        count *= 2
        self.keys = <uint64_t*>self._memory.fit(count * (3 * 8 + 3 * 4))
        self.truth.cells = <size_t*>(self.keys + count)
        self._found.cells = self.truth.cells + count
        self.rows = <uint32_t*>(self._found.cells + count)
        self.truth.strengths = self.strengths = <float*>(self.rows + count)
        self._found.strengths = self.strengths + count
        self._room = count
        return 0

    cdef void find_rows(self, size_t start, size_t stop) noexcept:
        """In two passes, so that the cache misses of all the features overlap."""
        cdef size_t i
        cdef float* words = self.table.words
        cdef uint32_t* rows = self.rows
        for i in range(start, stop):
            rows[i] = likely_row(self.table, self.keys[i])
            prefetch(row_at(words, rows[i]))
            prefetch(<char*>row_at(words, rows[i]) + CACHE_LINE)
        for i in range(start, stop):
            if (row_at(words, rows[i]).key != self.keys[i]) & (rows[i] != 0):
                rows[i] = find_slot(self.table, self.keys[i]).row

    cdef int add_up(self) except -1:
        cdef size_t lane, label_count = self.labels.padded_count
        cdef size_t size = (self.lane_count + 1) * label_count * sizeof(float)
        self.sums = <float*>memset(self._sums.fit(size), 0, size)
        self.log_sums = self.sums + self.lane_count * label_count
        for lane in range(0, self.lane_count, 4):
            if lane or self.logarithms is None:
                add_rows(self, lane, LANES)
            else:
                add_rows(self, lane, LANES | LOGARITHMS)
        if not self.lane_count and self.logarithms is not None:
            add_rows(self, 0, LOGARITHMS)
        return 0

    cdef Links* find_links(self, size_t label) noexcept:
        """The label's cells that exist. They are valid until links are next found or made."""
        if label == self.truth_label:
            return &self.truth
        cdef size_t i, cell, found = 0, width = self.table.width
        cdef float* words = self.table.words
        cdef uint32_t* rows = self.rows
        cdef size_t* cells = self._found.cells
        cdef float* strengths = self._found.strengths
        for i in range(self.count):
            cell = find_cell(words, rows[i], label, width)
            cells[found], strengths[found] = cell, self.strengths[i]
            found += cell != 0
        self._found.count, self._found.weighted = found, min(found, self.weighted)
        return &self._found

    cdef Links* make_links(self, size_t label) except NULL:
        """The label's cells for all active features, in their order."""
        if label == self.truth_label:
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
                        self.table.words, self.rows[i], self.truth_label, width
                    )
            self._found.cells[i] = cell
        memcpy(self._found.strengths, self.strengths, self.count * sizeof(float))
        self._found.count, self._found.weighted = self.count, self.weighted
        return &self._found
