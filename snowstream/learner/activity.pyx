# cython: cdivision=True
"""One example as the learners see it: its active features, their rows, and the sums of their links.

Each feature is looked up once, and one pass over its links serves all labels and four learners.
"""

from libc.stdint cimport uint16_t
from libc.string cimport memcpy, memset

from snowstream.learner.arithmetic cimport Quad, quad_load, quad_of, quad_store
from snowstream.learner.table cimport Row, find_slot, likely_row, row_cells, row_labels

cdef enum:
    CACHE_LINE = 64
    # While one row is summed, the whole of the row this many further on is fetched.
    ROWS_AHEAD = 3


cdef class Activity:
    def __init__(self, layout, Labels labels):
        self.table = Table(layout.columns)
        self.labels = labels
        self.lane_count = layout.lane_count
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
        cdef size_t i, lane, size = self.lane_count * self.labels.padded_count * sizeof(float)
        cdef size_t width = self.table.width
        cdef float* words = self.table.words
        cdef float* sums
        self.sums = <float*>memset(self._sums.fit(size), 0, size)
        for lane in range(0, self.lane_count, 4):
            sums = lane_sums(self, lane)
            for i in range(self.weighted):
                add_row(row_at(words, self.rows[i]), lane, width, quad_of(self.strengths[i]), sums)
            for i in range(self.weighted, self.count):
                fetch_row(row_at(words, self.rows[min(i + ROWS_AHEAD, self.count - 1)]), width)
                add_row(row_at(words, self.rows[i]), lane, width, quad_of(1), sums)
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


cdef inline void fetch_row(Row* row, size_t width) noexcept:
    cdef char* line = <char*>row + 2 * CACHE_LINE  # Finding the row fetched what comes before.
    while line < <char*>(row_cells(row) + row.capacity * width):
        prefetch(line)
        prefetch(line + CACHE_LINE)
        prefetch(line + 2 * CACHE_LINE)
        prefetch(line + 3 * CACHE_LINE)
        line += 4 * CACHE_LINE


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
