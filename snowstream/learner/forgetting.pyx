# cython: cdivision=True
"""Keeps a table within its limit by forgetting the rows least recently learned from.

What goes depends only on the rows' ages, keys and sizes, so a restart forgets the same.
"""

from libc.stdint cimport UINT64_MAX, uint32_t, uint64_t
from libc.string cimport memset

from snowstream.learner.arithmetic cimport prefetch
from snowstream.learner.table cimport Row, next_row, row_at, staleness

cdef enum:
    # Forgetting walks the whole table, so it frees an eighth of the limit at once.
    FREED_SHARE = 8
    # It may free a further 64th rather than walk again for an exact cutoff.
    SLACK_SHARE = 64
    BUCKET_BITS = 13
    BUCKETS = 1 << BUCKET_BITS
    SLOTS_AHEAD = 48
    # Gaps between rows are closed when they are an eighth of the table, and worth the walk.
    WASTED_SHARE = 8
    MIN_WASTED_UNITS = 1 << 20
    # Table.learned wraps around at 2^32, so ages are capped at this, this often.
    MAX_AGE = 1 << 30


cdef int enforce_limit(Table table) except -1:
    """Call it whenever `table.learned` has changed. Rows may move."""
    if table.learned % MAX_AGE == 0:
        cap_ages(table)
    if table.link_count > table.max_links:
        table.compact(find_cutoff(table, table.max_links))
    elif table.wasted > MIN_WASTED_UNITS and table.wasted * WASTED_SHARE > table.end:
        table.compact(UINT64_MAX)
    return 0


cdef uint64_t find_cutoff(Table table, size_t max_links) noexcept:
    """The staleness from which rows must go. Each walk narrows it down to one bucket."""
    cdef size_t links[BUCKETS]
    cdef size_t bucket, room = max_links - max_links // FREED_SHARE
    cdef uint64_t cutoff = 0
    cdef int shift = 64 - BUCKET_BITS
    while True:
        count_links(table, cutoff, shift, links)
        bucket = 0
        while bucket < BUCKETS - 1 and links[bucket] <= room:
            room -= links[bucket]
            bucket += 1
        cutoff += <uint64_t>bucket << shift
        if shift == 0 or room <= max_links // SLACK_SHARE:
            return cutoff
        shift = max(shift - BUCKET_BITS, 0)


cdef void count_links(Table table, uint64_t start, int shift, size_t* links) noexcept:
    """It goes by the index, so that only the rows' headers are read, and many at a time."""
    cdef uint64_t value
    cdef Row* row
    cdef size_t i, last = table.slot_count - 1
    memset(links, 0, BUCKETS * sizeof(size_t))
    for i in range(table.slot_count):
        prefetch(row_at(table.words, table.slots[min(i + SLOTS_AHEAD, last)].row))
        row = row_at(table.words, table.slots[i].row)  # An empty slot's row has no links.
        value = staleness(row, table.learned)
        if value >= start:
            links[min((value - start) >> shift, <uint64_t>BUCKETS - 1)] += row.size


cdef void cap_ages(Table table) noexcept:
    cdef Row* row
    cdef uint32_t address = next_row(table, 0)
    while address:
        row = row_at(table.words, address)
        if <uint32_t>(table.learned - row.last_learned) > MAX_AGE:
            row.last_learned = table.learned - MAX_AGE
        address = next_row(table, address)
