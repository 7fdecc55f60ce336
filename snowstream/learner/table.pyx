# cython: cdivision=True
"""The link table: rows packed in one block of memory, and a hash index from keys to rows.

Where a row lies, and in which order its cells do, never affects a result.
"""

from libc.string cimport memcpy, memmove, memset

from snowstream.learner.settings import MAX_LABELS

cdef extern from "snowstream/learner/pages.h" nogil:
    void* pages_take(size_t size)
    void* pages_grow(void* block, size_t size, size_t new_size)
    void pages_discard(void* block, size_t start, size_t end)
    void pages_release(void* block, size_t size)

cdef enum:
    # The index is filled this many rows at a time, so that their cache misses overlap.
    PLACED_AT_ONCE = 64
    FIRST_SLOTS = 512
    FIRST_UNITS = 1024
    # Shorter rows are searched in one step anyway, so holes in them would buy nothing.
    MIN_DENSE_CELLS = 8

cdef size_t MAX_UNITS = 0xFFFFFFFF

assert MAX_LABELS <= NO_LABEL
assert sizeof(Row) <= 8 * FIRST_ROW  # Address 0 must read as an empty row.


cdef class Table:
    """A hash table from a key to a row, which has a cell of numbers for each of some labels.

    `columns` has an entry for each word of a cell: a float's (first, lowest, highest) value,
    or None for a count.
    """

    def __init__(self, list columns, size_t max_links):
        assert 0 < len(columns) <= MAX_CELL_WORDS
        self.max_links = max_links
        self.width = len(columns)
        self.bounds = [column and column[1:] for column in columns]
        for word, column in enumerate(columns):
            self.blank[word] = column[0] if column else 0
        self.words = <float*>allocate_pages(8 * FIRST_UNITS)
        self.allocated = FIRST_UNITS
        self.end = FIRST_ROW
        self._empty_index(FIRST_SLOTS)

    def __dealloc__(self):
        pages_release(self.words, 8 * self.allocated)
        pages_release(self.slots, self.slot_count * sizeof(Slot))

    cdef uint32_t add_row(self, uint64_t key, size_t cell_count, size_t name_length) except 0 nogil:
        """A row for a new key, with room for that many cells. The caller writes the name.

        Raises ValueError for a key that is 0 or has a row.
        """
        if 4 * (self.row_count + 1) > 3 * self.slot_count:
            self._empty_index(2 * self.slot_count)
            self._index_from(FIRST_ROW)
        cdef Slot* slot = find_slot(self, key)
        if slot.row or not key:
            raise ValueError("a row's key is 0 or repeated")
        cdef uint32_t address = self._allocate(cell_count, name_length)
        slot[0] = Slot(address, <uint8_t>key)
        row_at(self.words, address).key = key
        self.row_count += 1
        return address

    cdef size_t add_cell(self, uint32_t* address, size_t label) except 0 nogil:
        """A blank cell for a label that has none. The row may move, with its other cells."""
        cdef Row* row = row_at(self.words, address[0])
        if (label if row.is_dense else row.size) >= row.capacity:
            address[0] = self._enlarge(address[0])
            row = row_at(self.words, address[0])
        self.link_count += 1
        return put_cell(row, label, self.blank, self.width) - self.words

    cdef void drop_row(self, uint32_t address) noexcept nogil:
        """The caller has taken it out of the index."""
        cdef Row* row = row_at(self.words, address)
        self.row_count -= 1
        self.link_count -= row.size
        self.open_count -= row.was_open
        self._free(address)

    cdef void compact(self, size_t units) noexcept nogil:
        """Starts or goes on closing the gaps between the rows, over that much of the table."""
        cdef size_t size, stop, address
        cdef Row* row
        if not self.gap_end:
            self.gap_start = self.gap_end = FIRST_ROW
            memset(self.reusable, 0, sizeof(self.reusable))
        address, stop = self.gap_end, min(self.gap_end + units, self.end)
        while address < stop:
            row = row_at(self.words, address)
            prefetch(self.slots + home_slot(row.key, self.slot_count))
            address += row_units(row, self.width)
        while self.gap_end < stop:
            row = row_at(self.words, self.gap_end)
            size = row_units(row, self.width)
            self.gap_end += size
            if not row.key:
                self.wasted -= size
                continue
            find_slot(self, row.key).row = self.gap_start
            memmove(row_at(self.words, self.gap_start), row, 8 * size)
            self.gap_start += size
        if self.gap_end == self.end:
            pages_discard(self.words, 8 * self.gap_start, 8 * self.end)
            self.end, self.gap_start, self.gap_end = self.gap_start, 0, 0

    cdef int _empty_index(self, size_t slot_count) except -1 nogil:
        cdef Slot* slots = <Slot*>allocate_pages(slot_count * sizeof(Slot))
        pages_release(self.slots, self.slot_count * sizeof(Slot))
        self.slots, self.slot_count = slots, slot_count
        return 0

    cdef void _index_from(self, size_t start) noexcept nogil:
        cdef uint32_t waiting[PLACED_AT_ONCE]
        cdef uint32_t address = row_from(self, start)
        cdef size_t i, count
        while address:
            count = 0
            while address and count < PLACED_AT_ONCE:
                prefetch(self.slots + home_slot(row_at(self.words, address).key, self.slot_count))
                waiting[count] = address
                count += 1
                address = next_row(self, address)
            for i in range(count):
                place(self, row_at(self.words, waiting[i]).key, waiting[i])

    cdef uint32_t _allocate(self, size_t cell_count, size_t name_length) except 0 nogil:
        cdef bint is_dense = cell_count >= MIN_DENSE_CELLS and 2 * cell_count >= self.label_count
        cdef size_t capacity = self.label_count if is_dense else cell_count
        cdef size_t position, units = units_for(capacity, self.width, name_length)
        cdef uint32_t address
        if units < REUSED_UNITS and self.reusable[units]:
            address = self.reusable[units]
            self.reusable[units] = row_at(self.words, address).seen
            self.wasted -= units
        else:
            reserve(self, self.end + units + LABELS_AT_ONCE)
            address = self.end
            self.end += units

        cdef Row* row = row_at(self.words, address)
        memset(row, 0, sizeof(Row))
        row.last_learned = self.learned
        row.capacity = capacity
        row.name_length = name_length
        row.is_dense = is_dense
        for position in range(capacity):
            row_labels(row)[position] = NO_LABEL
        if is_dense:
            memset(row_cells(row), 0, 4 * capacity * self.width)  # Holes are summed too.
        return address

    cdef uint32_t _enlarge(self, uint32_t address) except 0 nogil:
        cdef size_t position, label, width = self.width
        cdef Row* old = row_at(self.words, address)
        assert old.key, "a free row cannot grow"
        cdef size_t cell_count = min(<size_t>(old.size + 1 + (old.size + 2) // 4), self.label_count)
        cdef uint32_t moved = self._allocate(cell_count, old.name_length)
        cdef Row* new = row_at(self.words, moved)
        old = row_at(self.words, address)
        new.key, new.seen, new.was_open = old.key, old.seen, old.was_open
        new.last_learned = old.last_learned
        for position in range(old.capacity):
            label = row_labels(old)[position]
            if label != NO_LABEL:
                put_cell(new, label, row_cells(old) + position * width, width)
        memcpy(row_name(new, width), row_name(old, width), old.name_length)
        find_slot(self, old.key).row = moved
        self._free(address)
        return moved

    cdef void _free(self, uint32_t address) noexcept nogil:
        cdef Row* row = row_at(self.words, address)
        cdef size_t units = row_units(row, self.width)
        row.key = 0
        self.wasted += units
        if units < REUSED_UNITS and (not self.gap_end or address < self.gap_start):
            row.seen = self.reusable[units]
            self.reusable[units] = address


cdef void* allocate_pages(size_t size) except NULL nogil:
    cdef void* block = pages_take(size)
    if not block:
        with gil:
            raise MemoryError
    return block


cdef inline float* put_cell(
    Row* row, size_t label, const float* source, size_t width
) noexcept nogil:
    cdef size_t position = label if row.is_dense else row.size
    cdef float* cell = row_cells(row) + position * width
    row_labels(row)[position] = label
    row.size += 1
    if 4 <= width <= 8:  # The usual case, without a call: two copies that may overlap.
        memcpy(cell, source, 16)
        memcpy(cell + width - 4, source + width - 4, 16)
    else:
        memcpy(cell, source, 4 * width)
    return cell


cdef inline void place(Table table, uint64_t key, uint32_t address) noexcept nogil:
    cdef size_t i = home_slot(key, table.slot_count)
    while table.slots[i].row:
        i = i + 1 if i + 1 < table.slot_count else 0
    table.slots[i] = Slot(address, <uint8_t>key)


cdef inline int reserve(Table table, size_t units) except -1 nogil:
    if units <= table.allocated:
        return 0
    if units > MAX_UNITS:
        raise MemoryError("The links fill 32 GB, the most they can. Lower network.max_links.")
    units = min(max(units, 2 * table.allocated), MAX_UNITS)
    cdef float* words = <float*>pages_grow(table.words, 8 * table.allocated, 8 * units)
    if not words:
        with gil:
            raise MemoryError
    table.words = words
    table.allocated = units
    return 0
