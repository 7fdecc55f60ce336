cimport cython
from libc.stdint cimport uint32_t, uint64_t

from snowstream.learner.arrays cimport Array, Floats
from snowstream.learner.example cimport Example, Feature, Field
from snowstream.learner.gate cimport Decision

cdef enum:
    # A tree is planted on this many rows, and takes as many more before it is planted anew.
    WINDOW_ROWS = 32768
    RING_ROWS = 2 * WINDOW_ROWS  # A row's slot fits 16 bits.
    MAX_COLUMNS = 128
    INDEX_SLOTS = 4 * MAX_COLUMNS


cdef enum Kind:
    NUMBER, CATEGORY, HOUR


cdef packed struct Column:
    uint64_t key  # Its field's, marked with its kind.
    uint64_t last_seen  # How many rows had been added, with the last that had it.
    uint32_t kind
    uint32_t is_open  # Whether the gate let its field through then.


cdef packed struct Outcome:
    float target  # A number, or a label's index.
    float weight  # 0 once its label has been dropped.


# One value of the present example that can fill a column.
cdef struct Cell:
    uint64_t key
    float value
    Kind kind
    uint32_t field  # An index into the example's fields.
    uint32_t feature  # One into its features: that which names a category.
    int column  # -1 if it has none.


cdef packed struct Extent:
    uint64_t added
    uint64_t last_takeover  # When a column last went to another field.
    uint64_t column_count


@cython.final
cdef class Window:
    cdef Extent extent
    cdef Column columns[MAX_COLUMNS]
    cdef list paths  # Of each column's field.
    # A value passes a column's test if it is at most the cut, and no further below it than this.
    cdef float reaches[256]
    cdef short index[INDEX_SLOTS]
    cdef size_t stride
    cdef float* values  # A row of `stride` floats for each slot.
    cdef Outcome* outcomes
    cdef Floats _values, _outcomes

    # The present example.
    cdef const Field* fields
    cdef const Feature* features
    cdef const char* text
    cdef Cell* cells
    cdef size_t cell_count
    cdef float row[256]  # Any byte may index it.
    cdef Array _cells

    cdef int read(self, Example example) except -1 nogil
    cdef bint admit_columns(self, const Decision* decisions) except -1 nogil
    cdef int append(self, Outcome outcome) except -1 nogil


cdef inline size_t row_count(Window window) noexcept nogil:
    return min(window.extent.added, <uint64_t>RING_ROWS)


cdef inline size_t slot_of(Window window, size_t age) noexcept nogil:
    """The newest row has the age 0."""
    return (window.extent.added - 1 - age) & (RING_ROWS - 1)


cdef inline size_t age_of(Window window, size_t slot) noexcept nogil:
    return (window.extent.added - 1 - slot) & (RING_ROWS - 1)


cdef inline bint passes(float value, float cut, float reach) noexcept nogil:
    return (value <= cut) & (value >= cut - reach)
