# cython: cdivision=True
"""Keeps a table within its limit by forgetting the rows least recently learned from.

A large table forgets one slice of its keys at a time, which keeps that step short. What goes
depends only on the rows' ages, keys and sizes, so a restart forgets the same.
"""

from libc.stdint cimport uint32_t, uint64_t
from libc.string cimport memset

from snowstream.learner.arithmetic cimport prefetch
from snowstream.learner.chance cimport random_bits
from snowstream.learner.table cimport Row, Slot, find_slot, next_row, row_at, staleness

cdef enum:
    # The limit is shared equally by slices of at most this many links.
    SLICE_LINKS = 1 << 18
    # Forgetting walks a whole slice, so it frees an eighth of its share at once.
    FREED_SHARE = 8
    # It may free a further 64th rather than walk again for an exact cutoff.
    SLACK_SHARE = 64
    BUCKET_BITS = 13
    BUCKETS = 1 << BUCKET_BITS
    SLOTS_AHEAD = 48
    # Gaps between rows are closed when they are an eighth of the table, and worth the walk.
    WASTED_SHARE = 8
    MIN_WASTED_UNITS = 1 << 20
    # That goes on a little with each example, and much faster than the table grows.
    SLID_UNITS = 2048
    SLID_PER_NEW_UNIT = 8
    # Table.learned wraps around at 2^32, so ages are capped at this, this often.
    MAX_AGE = 1 << 30


# The keys whose leading bits, as many as `bits`, spell `number`. They lie together in the index.
cdef struct Slice:
    uint64_t number
    int bits
    size_t start  # Its first slot,
    size_t length  # and how many follow, round the index's end, up to an empty one.


cdef int enforce_limit(Table table, uint64_t learned) except -1 nogil:
    """Call it after each example, with the number learned so far. Rows may move."""
    table.learned = <uint32_t>learned
    if table.learned % MAX_AGE == 0:
        cap_ages(table)
    if table.link_count > table.max_links:
        trim_slices(table)
    if table.gap_end:
        table.compact(SLID_UNITS + SLID_PER_NEW_UNIT * (table.end - table.end_at_last_slide))
    elif table.wasted > MIN_WASTED_UNITS and table.wasted * WASTED_SHARE > table.end:
        table.compact(SLID_UNITS)
    table.end_at_last_slide = table.end
    return 0


cdef void trim_slices(Table table) noexcept nogil:
    """From a random one on, until the table is within its limit."""
    cdef int bits = 0
    while table.max_links >> bits > SLICE_LINKS:
        bits += 1
    cdef uint64_t turn = random_bits(table.learned, 0)
    cdef Slice part
    while table.link_count > table.max_links:
        part = slice_of(table, turn & ((1 << bits) - 1), bits)
        drop_rows(table, &part, find_cutoff(table, &part, table.max_links >> bits))
        turn += 1


cdef Slice slice_of(Table table, uint64_t number, int bits) noexcept nogil:
    cdef Slice part = Slice(number, bits, number * table.slot_count >> bits, 0)
    part.length = min((table.slot_count >> bits) + 2, table.slot_count)
    while part.length < table.slot_count and slot_at(table, &part, part.length).row:
        part.length += 1
    return part


cdef inline Slot* slot_at(Table table, const Slice* part, size_t place) noexcept nogil:
    return table.slots + ((part.start + place) & (table.slot_count - 1))


cdef inline bint holds(const Slice* part, const Row* row) noexcept nogil:
    return row.key >> 32 >> (32 - part.bits) == part.number


cdef uint64_t find_cutoff(Table table, const Slice* part, size_t max_links) noexcept nogil:
    """The staleness from which rows must go. Each walk narrows it down to one bucket."""
    cdef size_t links[BUCKETS]
    cdef size_t bucket, room = max_links - max_links // FREED_SHARE
    cdef uint64_t cutoff = 0
    cdef int shift = 64 - BUCKET_BITS
    while True:
        count_links(table, part, cutoff, shift, links)
        bucket = 0
        while bucket < BUCKETS - 1 and links[bucket] <= room:
            room -= links[bucket]
            bucket += 1
        cutoff += <uint64_t>bucket << shift
        if shift == 0 or room <= max_links // SLACK_SHARE or not links[bucket]:
            return cutoff
        shift = max(shift - BUCKET_BITS, 0)


cdef void count_links(
    Table table, const Slice* part, uint64_t start, int shift, size_t* links
) noexcept nogil:
    """It goes by the index, so that only the rows' headers are read, and many at a time."""
    cdef uint64_t value
    cdef Row* row
    cdef size_t i
    memset(links, 0, BUCKETS * sizeof(size_t))
    for i in range(part.length):
        prefetch(row_at(table.words, slot_at(table, part, i + SLOTS_AHEAD).row))
        row = row_at(table.words, slot_at(table, part, i).row)  # An empty slot's row has no links.
        value = staleness(row, table.learned)
        if value >= start and holds(part, row):
            links[min((value - start) >> shift, <uint64_t>BUCKETS - 1)] += row.size


cdef void drop_rows(Table table, const Slice* part, uint64_t cutoff) noexcept nogil:
    """Each row that stays is indexed anew, since a gap before it would hide it from a search."""
    cdef size_t i = 0
    cdef Slot taken
    cdef Row* row
    while i < part.length or slot_at(table, part, i).row:
        prefetch(row_at(table.words, slot_at(table, part, i + SLOTS_AHEAD).row))
        taken = slot_at(table, part, i)[0]
        slot_at(table, part, i).row = 0
        row = row_at(table.words, taken.row)
        if taken.row and holds(part, row) and staleness(row, table.learned) >= cutoff:
            table.drop_row(taken.row)
        elif taken.row:
            find_slot(table, row.key)[0] = taken
        i += 1


cdef void cap_ages(Table table) noexcept nogil:
    cdef Row* row
    cdef uint32_t address = next_row(table, 0)
    while address:
        row = row_at(table.words, address)
        if <uint32_t>(table.learned - row.last_learned) > MAX_AGE:
            row.last_learned = table.learned - MAX_AGE
        address = next_row(table, address)
