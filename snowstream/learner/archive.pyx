"""A table's rows as bytes, and back. Everything that is read is checked."""

from libc.stdint cimport uint16_t, uint32_t, uint64_t
from libc.string cimport memcpy

from snowstream.learner.features cimport FIELD_TAG_BYTES
from snowstream.learner.hashing cimport hash_token, mix
from snowstream.learner.table cimport (
    MAX_CELL_WORDS, NO_LABEL, Row, Table, find_cell, next_row, row_at, row_cells, row_labels,
    row_name,
)

from snowstream.learner.layout import MAX_NAME_BYTES

cdef enum:
    # A dump holds no more than this, and one row, at a time.
    CHUNK_BYTES = 1 << 20
    # Above the longest path or token that a message can have.
    MAX_STORED_NAME_BYTES = 1024

assert FIELD_TAG_BYTES + MAX_NAME_BYTES <= MAX_STORED_NAME_BYTES


# The name follows, and then for each link its label in 16 bits and its cell.
cdef packed struct StoredRow:
    uint64_t key
    uint32_t seen
    uint32_t last_learned
    uint16_t size
    uint16_t name_length
    uint16_t was_open


cdef inline StoredRow stored_row(Row* row) noexcept:
    return StoredRow(row.key, row.seen, row.last_learned, row.size, row.name_length, row.was_open)


cdef inline size_t stored_bytes(size_t size, size_t name_length, size_t width) noexcept:
    return sizeof(StoredRow) + name_length + size * (2 + 4 * width)


def dump_table(Table table):
    """Yields one byte, the words in a cell, and then chunks of whole rows."""
    cdef size_t length
    cdef bytearray chunk = bytearray(
        CHUNK_BYTES + stored_bytes(table.label_count, MAX_STORED_NAME_BYTES, table.width)
    )
    yield bytes([table.width])
    cdef uint32_t address = next_row(table, 0)
    while address:
        length = 0
        while address and length < CHUNK_BYTES:
            length += write_row(row_at(table.words, address), table.width, <char*>chunk + length)
            address = next_row(table, address)
        yield (<char*>chunk)[:length]


cdef size_t write_row(Row* row, size_t width, char* start) noexcept:
    cdef size_t position
    cdef char* out = start + sizeof(StoredRow) + row.name_length
    (<StoredRow*>start)[0] = stored_row(row)
    memcpy(start + sizeof(StoredRow), row_name(row, width), row.name_length)
    for position in range(row.capacity):
        if row_labels(row)[position] != NO_LABEL:
            memcpy(out, row_labels(row) + position, 2)
            memcpy(out + 2, row_cells(row) + position * width, 4 * width)
            out += 2 + 4 * width
    return out - start


def load_table(Table table, list pieces):
    """Fills an empty table from what `dump_table` gave."""
    cdef float lowest[MAX_CELL_WORDS]
    cdef float highest[MAX_CELL_WORDS]
    cdef const unsigned char[::1] chunk
    cdef size_t offset, length
    assert not table.row_count
    if pieces[0] != bytes([table.width]):
        raise ValueError("its links were made for other learners")
    for word, bounds in enumerate(table.bounds):
        lowest[word], highest[word] = bounds or (1, 0)  # An empty range marks a count.
    for chunk in pieces[1:]:
        offset, length = 0, chunk.shape[0]
        while offset < length:
            offset += read_row(table, <const char*>&chunk[offset], length - offset, lowest, highest)


cdef size_t read_row(
    Table table, const char* start, size_t available, float* lowest, float* highest
) except 0:
    if available < sizeof(StoredRow):
        raise ValueError("a row is cut short")
    cdef StoredRow stored = (<StoredRow*>start)[0]
    cdef size_t length = stored_bytes(stored.size, stored.name_length, table.width)
    if length > available or stored.name_length > MAX_STORED_NAME_BYTES or stored.was_open > 1:
        raise ValueError("a row is cut short or malformed")
    if not 0 < stored.size <= table.label_count:
        raise ValueError("a row has no links, or more than there are labels")

    cdef uint32_t address = table.add_row(stored.key, stored.size, stored.name_length)
    cdef Row* row = row_at(table.words, address)
    row.seen, row.last_learned, row.was_open = stored.seen, stored.last_learned, stored.was_open
    table.open_count += stored.was_open
    memcpy(row_name(row, table.width), start + sizeof(StoredRow), stored.name_length)
    cdef const char* link = start + sizeof(StoredRow) + stored.name_length
    while link < start + length:
        read_link(table, address, link, lowest, highest)
        link += 2 + 4 * table.width
    return length


cdef int read_link(
    Table table, uint32_t address, const char* link, float* lowest, float* highest
) except -1:
    cdef uint16_t label
    cdef size_t word
    memcpy(&label, link, 2)
    if label >= table.label_count or find_cell(table.words, address, label, table.width):
        raise ValueError("a link's label is unknown or repeated")
    cdef size_t cell = table.add_cell(&address, label)
    memcpy(table.words + cell, link + 2, 4 * table.width)
    for word in range(table.width):
        if lowest[word] <= highest[word]:
            if not lowest[word] <= table.words[cell + word] <= highest[word]:
                raise ValueError("a weight is out of range")
    return 0


def hash_rows(Table table):
    """A sum of the links' hashes, so that their order in memory does not matter."""
    cdef uint64_t low = 0, high = 0, row_hash, link_hash
    cdef size_t position, label
    cdef StoredRow stored
    cdef Row* row
    cdef uint32_t address = next_row(table, 0)
    while address:
        row = row_at(table.words, address)
        stored = stored_row(row)
        row_hash = hash_token(row.key, <char*>&stored, sizeof(StoredRow))
        for position in range(row.capacity):
            label = row_labels(row)[position]
            if label != NO_LABEL:
                link_hash = hash_token(
                    mix(row_hash + label, 0x9E3779B97F4A7C15ULL),
                    <char*>(row_cells(row) + position * table.width),
                    4 * table.width,
                )
                low += link_hash
                high += mix(link_hash, row_hash)
        address = next_row(table, address)
    return (<object>high << 64 | <object>low).to_bytes(16, "little")
