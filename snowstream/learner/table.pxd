from libc.stdint cimport uint8_t, uint16_t, uint32_t, uint64_t

from snowstream.learner.arithmetic cimport prefetch


cdef extern from "snowstream/learner/row.h" nogil:
    enum:
        NO_LABEL
        LABELS_AT_ONCE

    ctypedef struct Row:
        uint64_t key
        uint32_t seen
        uint32_t last_learned
        uint16_t size
        uint16_t capacity
        uint16_t name_length
        uint16_t is_dense
        uint16_t was_open

    uint16_t* row_labels(Row* row)
    size_t words_before_cells(size_t capacity)
    size_t row_position(Row* row, size_t label)
    uint64_t staleness(Row* row, uint32_t learned)


cdef enum:
    # Rows are addressed in units of 8 bytes, and cells in words of 4. Address 0 is an empty row,
    # and a cell that does not exist.
    FIRST_ROW = 8
    # Freed rows are used again up to this many units; larger ones await compaction.
    REUSED_UNITS = 256
    # A walk over all rows cannot know where the next one starts, so it fetches blindly.
    READ_AHEAD_UNITS = 256
    # Enough for the most learners, at three words each.
    MAX_CELL_WORDS = 64


cdef packed struct Slot:
    uint32_t row  # 0 in an empty slot.
    uint8_t tag  # The key's lowest byte, which spares a search nearly all the wrong rows.


cdef class Table:
    cdef float* words  # All rows. They move when the table grows, so keep addresses, not pointers.
    cdef size_t end  # In units, as are the next two.
    cdef size_t allocated
    cdef size_t wasted
    # While it is compacted, rows slide down across a gap. Both ends are 0 otherwise.
    cdef size_t gap_start, gap_end
    cdef size_t end_at_last_slide
    cdef uint32_t reusable[REUSED_UNITS]
    cdef Slot* slots
    cdef size_t slot_count  # A power of two.

    cdef size_t width  # Words in a cell.
    cdef float blank[MAX_CELL_WORDS]  # A new cell.
    cdef list bounds  # The lowest and highest value of each word that is a float, else None.
    cdef size_t label_count
    cdef size_t max_links
    cdef uint32_t learned  # The examples learned so far, modulo 2^32. Ages are counted in these.
    cdef size_t row_count
    cdef size_t link_count
    cdef size_t open_count  # Rows that were ever open.

    cdef uint32_t add_row(self, uint64_t key, size_t cell_count, size_t name_length) except 0 nogil
    cdef size_t add_cell(self, uint32_t* address, size_t label) except 0 nogil
    cdef void drop_row(self, uint32_t address) noexcept nogil
    cdef void compact(self, size_t units) noexcept nogil
    cdef int _empty_index(self, size_t slot_count) except -1 nogil
    cdef void _index_from(self, size_t start) noexcept nogil
    cdef uint32_t _allocate(self, size_t cell_count, size_t name_length) except 0 nogil
    cdef uint32_t _enlarge(self, uint32_t address) except 0 nogil
    cdef void _free(self, uint32_t address) noexcept nogil


cdef inline Row* row_at(float* words, size_t address) noexcept nogil:
    return <Row*>(words + 2 * address)


cdef inline float* row_cells(Row* row) noexcept nogil:
    return <float*>row + words_before_cells(row.capacity)


cdef inline char* row_name(Row* row, size_t width) noexcept nogil:
    return <char*>(row_cells(row) + row.capacity * width)


cdef inline size_t units_for(size_t capacity, size_t width, size_t name_length) noexcept nogil:
    return (4 * (words_before_cells(capacity) + capacity * width) + name_length + 7) >> 3


cdef inline size_t row_units(Row* row, size_t width) noexcept nogil:
    return units_for(row.capacity, width, row.name_length)


cdef inline size_t find_cell(float* words, size_t address, size_t label, size_t width) noexcept nogil:
    """The address of the row's cell for the label, or 0."""
    cdef Row* row = row_at(words, address)
    cdef size_t position = row_position(row, label)
    cdef size_t cell = 2 * address + words_before_cells(row.capacity) + position * width
    return cell & -<size_t>(position < row.capacity)


cdef inline size_t home_slot(uint64_t key, size_t slot_count) noexcept nogil:
    return ((key >> 32) * slot_count) >> 32


cdef inline Slot* find_slot(Table table, uint64_t key) noexcept nogil:
    """The key's slot, or the empty one where it belongs."""
    cdef uint8_t tag = <uint8_t>key
    cdef Slot* slot = table.slots + home_slot(key, table.slot_count)
    while slot.row and (slot.tag != tag or row_at(table.words, slot.row).key != key):
        slot += 1
        if slot == table.slots + table.slot_count:
            slot = table.slots
    return slot


cdef inline uint32_t likely_row(Table table, uint64_t key) noexcept nogil:
    """The first row whose key has the same tag, or 0. It reads no row."""
    cdef uint8_t tag = <uint8_t>key
    cdef Slot* slot = table.slots + home_slot(key, table.slot_count)
    while (slot.row != 0) & (slot.tag != tag):
        slot += 1
        if slot == table.slots + table.slot_count:
            slot = table.slots
    return slot.row


cdef inline uint32_t row_from(Table table, size_t address) noexcept nogil:
    """The first row in use from this place in memory on, or 0."""
    prefetch(row_at(table.words, address + READ_AHEAD_UNITS))
    while True:
        if address == table.gap_start:
            address = table.gap_end
        if address >= table.end or row_at(table.words, address).key:
            return address if address < table.end else 0
        address += row_units(row_at(table.words, address), table.width)


cdef inline uint32_t next_row(Table table, size_t address) noexcept nogil:
    """The row after this one in memory, or 0. The first row follows 0."""
    if not address:
        return row_from(table, FIRST_ROW)
    return row_from(table, address + row_units(row_at(table.words, address), table.width))
