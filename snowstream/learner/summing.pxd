# The innermost loop: it adds up the links of an example's features, for all labels at once.
#
# The flags are constants at each call, so the compiler makes a loop without branches for each use.

from libc.stdint cimport uint16_t, uint32_t

from snowstream.learner.activity cimport Activity, lane_sums
from snowstream.learner.arithmetic cimport (
    CACHE_LINE, Quad, prefetch, quad_load, quad_of, quad_store,
)
from snowstream.learner.logarithms cimport SMALL_COUNTS, Logarithms, logarithm
from snowstream.learner.table cimport Row, row_at, row_cells, row_labels

cdef enum:
    # While one row is summed, the whole of the row this many further on is fetched.
    ROWS_AHEAD = 3

cdef enum:  # Flags.
    LANES = 1  # Sum four lanes.
    LOGARITHMS = 2  # Sum the logarithms of the counts.
    USUAL = 4  # The feature's strength is 1, and its counts are small.


cdef struct Sums:
    float* of_lanes
    float* of_logarithms
    size_t width, lane, count_word  # Of a cell.
    float strength


cdef inline void add_rows(Activity activity, size_t lane, int flags) noexcept nogil:
    cdef size_t i, counted = 0, last = activity.count - 1, width = activity.table.width
    cdef float* words = activity.table.words
    cdef Row* row
    cdef Sums sums = Sums(
        lane_sums(activity, lane), activity.log_sums, width, lane, activity.count_word, 1
    )
    for i in range(activity.count):
        fetch_row(row_at(words, activity.rows[min(i + ROWS_AHEAD, last)]), width)
        row = row_at(words, activity.rows[i])
        counted += row.seen != 0
        if (i >= activity.weighted) & (row.seen < SMALL_COUNTS):
            add_row(sums, activity.logarithms, row, flags | USUAL)
        else:
            sums.strength = activity.strengths[i]
            add_row(sums, activity.logarithms, row, flags)
    activity.counted = counted


cdef inline void fetch_row(Row* row, size_t width) noexcept nogil:
    cdef char* line = <char*>row + 2 * CACHE_LINE  # Finding the row fetched what comes before.
    while line < <char*>(row_cells(row) + row.capacity * width):
        prefetch(line)
        prefetch(line + CACHE_LINE)
        prefetch(line + 2 * CACHE_LINE)
        prefetch(line + 3 * CACHE_LINE)
        line += 4 * CACHE_LINE


cdef inline void add_row(Sums sums, Logarithms table, Row* row, int flags) noexcept nogil:
    cdef size_t step, position = 0, capacity = row.capacity
    cdef float* cells = row_cells(row)
    cdef uint16_t* labels = row_labels(row)
    if row.is_dense:
        while position + 4 <= capacity:
            for step in range(4):
                add_cell(sums, table, cells + step * sums.width, position + step, flags)
            cells += 4 * sums.width
            position += 4
        for step in range(capacity - position):
            add_cell(sums, table, cells + step * sums.width, position + step, flags)
    else:
        for position in range(row.size):
            add_cell(sums, table, cells + position * sums.width, labels[position], flags)


cdef inline void add_cell(
    Sums sums, Logarithms table, float* cell, size_t label, int flags
) noexcept nogil:
    cdef Quad weights
    cdef uint32_t count
    if flags & LANES:
        weights = quad_load(cell + sums.lane)
        if not flags & USUAL:
            weights = weights * quad_of(sums.strength)
        quad_store(sums.of_lanes + 4 * label, quad_load(sums.of_lanes + 4 * label) + weights)
    if flags & LOGARITHMS:
        count = (<uint32_t*>cell)[sums.count_word]
        sums.of_logarithms[label] += logarithm(table, count, flags & USUAL)
