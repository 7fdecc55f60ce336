# cython: cdivision=True
"""Keeps a table within its limit by forgetting the rows longest unlearned-from.

What goes depends only on the rows' stamps, keys and sizes, so a restart forgets the same.
"""

from libc.stdint cimport uint32_t, uint64_t
from libc.string cimport memset

from snowstream.learner.table cimport Row, next_row, row_at

cdef enum:
    # Forgetting walks the whole table, so it frees an eighth of the limit at once,
    FREED_SHARE = 8
    # and may take a further 64th to save itself a walk.
    SLACK_SHARE = 64
    BUCKET_BITS = 12
    BUCKETS = 1 << BUCKET_BITS
    # Gaps between rows are closed when they are an eighth of the table, and worth the walk.
    WASTED_SHARE = 8
    MIN_WASTED_UNITS = 1 << 17
    # The clock wraps around at 2^32, so ages are capped at this, this often.
    MAX_AGE = 1 << 30


cdef int tidy(Table table) except -1:
    """Call it after each tick of the table's clock. Rows may move."""
    if table.clock % MAX_AGE == 0:
        cap_ages(table)
    if table.link_count > table.max_links:
        forget_from(table, find_cutoff(table, table.max_links))
        table.compact()
    elif table.wasted > MIN_WASTED_UNITS and table.wasted * WASTED_SHARE > table.end:
        table.compact()
    return 0


cdef inline uint64_t staleness(Row* row, uint32_t clock) noexcept:
    """The row's age; among rows of one age, the key decides."""
    return <uint64_t><uint32_t>(clock - row.stamp) << 32 | <uint32_t>row.key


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
    cdef uint64_t value
    cdef Row* row
    cdef uint32_t address = next_row(table, 0)
    memset(links, 0, BUCKETS * sizeof(size_t))
    while address:
        row = row_at(table.words, address)
        value = staleness(row, table.clock)
        if value >= start:
            links[min((value - start) >> shift, <uint64_t>BUCKETS - 1)] += row.size
        address = next_row(table, address)


cdef void forget_from(Table table, uint64_t cutoff) noexcept:
    cdef uint32_t address = next_row(table, 0)
    while address:
        if staleness(row_at(table.words, address), table.clock) >= cutoff:
            table.drop_row(address)
        address = next_row(table, address)


cdef void cap_ages(Table table) noexcept:
    cdef Row* row
    cdef uint32_t address = next_row(table, 0)
    while address:
        row = row_at(table.words, address)
        if <uint32_t>(table.clock - row.stamp) > MAX_AGE:
            row.stamp = table.clock - MAX_AGE
        address = next_row(table, address)
