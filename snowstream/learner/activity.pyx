# cython: cdivision=True
"""One example as the learners see it: its active features, their rows, and the sums of their links.

Each feature is looked up once, and one pass over its links serves all labels and four learners.
"""

from libc.string cimport memset

from snowstream.learner.arithmetic cimport CACHE_LINE
from snowstream.learner.summing cimport LANES, LOGARITHMS, add_rows
from snowstream.learner.table cimport find_slot, likely_row


cdef class Activity:
    """A link table, with the present example's active features, which must be distinct."""

    def __init__(self, layout, Labels labels, size_t max_links):
        assert layout.lane_count % 4 == 0
        self.table = Table(layout.columns, max_links)
        self.labels = labels
        self.lane_count, self.count_word = layout.lane_count, layout.count_word
        self._memory, self._sums = Array(), Array()

    cdef int make_room(self, size_t count) except -1 nogil:
        """Makes room for that many active features. It may discard the present ones."""
        if count <= self._room:
            return 0
        cdef int k
        count *= 2
        self.keys = <uint64_t*>self._memory.fit(count * ((3 + KEPT_RIVALS) * 8 + 4 * 4))
        self.truth.cells = <size_t*>(self.keys + count)
        for k in range(KEPT_RIVALS):
            self._rivals[k].cells = self.truth.cells + (1 + k) * count
        self._found.cells = self.truth.cells + (1 + KEPT_RIVALS) * count
        self.rows = <uint32_t*>(self._found.cells + count)
        self.search_order = self.rows + count
        self.truth.strengths = self.strengths = <float*>(self.search_order + count)
        self._found.strengths = self.strengths + count
        self._room = count
        return 0

    cdef void find_rows(self, size_t start, size_t stop) noexcept nogil:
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

    cdef int add_up(self) except -1 nogil:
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

    cdef void set_truth(self, size_t label) noexcept nogil:
        """Starts the learning of an example. `link_to_truth` must follow, for each feature."""
        self.truth.label, self.truth.count, self.truth.weighted = label, self.count, self.weighted
        self._rival_count, self._has_order = 0, False

    cdef Links* find_links(self, size_t label) noexcept nogil:
        """The label's cells that exist. They are valid until links are next found or made."""
        cdef Links* kept = self._kept(label)
        if kept:
            return kept
        cdef size_t i, cell, found = 0, weighted = 0
        cdef size_t* cells = self._found.cells
        cdef float* strengths = self._found.strengths
        self._search(label, cells)
        for i in range(self.count):
            cell = cells[i]
            cells[found], strengths[found] = cell, self.strengths[i]
            found += cell != 0
            weighted += (cell != 0) & (i < self.weighted)
        self._found.count, self._found.weighted = found, weighted
        return &self._found

    cdef Links* make_links(self, size_t label) except NULL nogil:
        """The label's cells for all active features, in their order. Valid as those found are."""
        cdef Links* links = self._kept(label)
        if links:
            return links
        self._rival_count = min(self._rival_count, <size_t>KEPT_RIVALS - 1)
        links = self._rivals + self._rival_count
        cdef size_t i
        cdef size_t* cells = links.cells
        cdef uint32_t address
        self._search(label, cells)
        for i in range(self.count):
            if not cells[i]:
                address = self.rows[i]
                cells[i] = self.table.add_cell(self.rows + i, label)
                if self.rows[i] != address:
                    self._follow_row(i)
        links[0] = Links(label, cells, self.strengths, self.count, self.weighted)
        self._rival_count += 1
        return links

    cdef Links* _kept(self, size_t label) noexcept nogil:
        cdef size_t k
        for k in range(self._rival_count):
            if self._rivals[k].label == label:
                return self._rivals + k
        return &self.truth if label == self.truth.label else NULL

    cdef void _search(self, size_t label, size_t* cells) noexcept nogil:
        cdef size_t width = self.table.width
        cdef float* words = self.table.words
        cdef uint32_t* rows = self.rows
        cdef uint32_t i
        if not self._has_order:
            order_search(self)
        for i in self.search_order[:self.count]:
            cells[i] = find_cell(words, rows[i], label, width)

    cdef void _follow_row(self, size_t feature) noexcept nogil:
        """The feature's row has moved, and its cells with it."""
        cdef size_t k, address = self.rows[feature], width = self.table.width
        cdef float* words = self.table.words
        self.truth.cells[feature] = find_cell(words, address, self.truth.label, width)
        for k in range(self._rival_count):
            self._rivals[k].cells[feature] = find_cell(words, address, self._rivals[k].label, width)


cdef void order_search(Activity activity) noexcept nogil:
    cdef size_t i, is_dense, dense_count = 0, last_sparse = activity.count - 1
    cdef float* words = activity.table.words
    cdef uint32_t* order = activity.search_order
    for i in range(activity.count):
        is_dense = row_at(words, activity.rows[i]).is_dense
        order[dense_count] = order[last_sparse] = i
        dense_count += is_dense
        last_sparse -= 1 - is_dense
    activity._has_order = True
