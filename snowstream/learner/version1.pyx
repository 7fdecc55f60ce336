"""Migrates a stored network of version 1 to the named sections of version 2.

Version 1 is a sequence of unnamed blocks: the settings, the outline, the arrays, and for each table
chunks of rows and an empty block. That layout is spelt out here, so that the learner may change.

Its writer let two features of a message share a key. It then stored a key twice, or freed a row
twice and wrote over its own memory. So the state is repaired: bytes that are no valid row are left
out, of the rows with one key the most seen is kept, and an array's numbers that are out of range
are reset. A sound state passes unchanged.
"""

from cython cimport floating
from libc.stdint cimport uint16_t, uint32_t, uint64_t
from libc.string cimport memcpy

from snowstream.learner.arrays cimport Array

import logging

from pydantic import BaseModel, Field, ValidationError

from snowstream.learner.state import BlockReader, Outline, Sections

log = logging.getLogger(__name__)

cdef enum:
    MAX_NAME_BYTES = 1024
    MAX_CELL_WORDS = 64
    MAX_LABELS = 65535

# The lowest and highest value of a word of a cell. A count has an empty range.
COUNT = (1, 0)
WEIGHT = (-1e12, 1e12)
VARIANCE = (1e-12, 1)
GATE_CELL = [(-1e15, 1e15), (0, 1e30), (-1e30, 1e30), (0, 1)]
NUMERIC_CELL = [WEIGHT, (0, 0), (0, 0), (0, 0), COUNT, VARIANCE]
SCALE_CELL = [COUNT] * 16

# The arrays of floats, by the end of their names: the lowest, the highest, and the value after a
# reset. All other arrays are counts, in doubles.
FLOAT_ARRAYS = {
    "weights": (*WEIGHT, 0),
    "variances": (*VARIANCE, 1),
    "totals": (*WEIGHT, 0),
    "scales": (0, 1e12, 0),
    "sharpnesses": (0.125, 4, 1),
    "squares": (0, 2000, 0),
}
MAX_COUNT = 1e24

VOTER_ARRAYS = ["vote_weight", "mistakes"]
DENSE_ARRAYS = {"vector_arow": ["weights", "variances"], "vector_mean": ["totals", "scales"]}


class StoredLearner(BaseModel):
    """The settings of a learner that shaped the state."""

    rule: str
    links: str = "sparse"


class StoredSettings(BaseModel):
    """The settings of a network that shaped the state."""

    vote: str
    learners: list[StoredLearner] = Field(max_length=16)


def read_version1(body):
    reader, sections = BlockReader(body), Sections()
    try:
        settings = StoredSettings.model_validate_json(bytes(reader.read()))
    except ValidationError:
        raise ValueError("its settings are malformed") from None
    sections["outline"] = [reader.read()]
    outline = Outline.decode(sections["outline"][0])
    for name in array_names(settings, len(outline.vectors)):
        sections[name] = [repair_array(name, reader.read())]

    label_count = len(outline.labels)
    tables = [("links", link_cell(settings.learners), label_count), ("gate", GATE_CELL, 1)]
    if any([learner.rule == "numeric_arow" for learner in settings.learners]):
        tables += [("numeric_links", NUMERIC_CELL, label_count), ("numeric_scales", SCALE_CELL, 1)]
    for name, cell, labels in tables:
        chunks = list(iter(reader.read, b""))
        rows = RowRepair(cell, labels).repair(chunks)
        sections[name] = [memoryview(bytes([len(cell)])), *rows]
        kept_bytes, stored_bytes = sum(map(len, rows)), sum(map(len, chunks))
        if kept_bytes < stored_bytes:
            log.warning(
                "A message with colliding keys damaged the stored network, and it was repaired: "
                "%.1f%% of its table of %s is kept. If that is little, train or replay anew.",
                100 * kept_bytes / stored_bytes, name,
            )
    if reader.rest:
        raise ValueError("it goes on after its end")
    return sections


def array_names(settings, vector_count):
    """In the order in which they were stored."""
    yield from ["labels.positives", "labels.competed", "labels.total"]
    seats = sorted(enumerate(settings.learners), key=lambda seat: seat[1].rule == "numeric_arow")
    for seat, learner in seats:
        for name in VOTER_ARRAYS + ["masses"] * (learner.rule == "multinomial_bayes"):
            yield f"learner.{seat}.{learner.rule}.{name}"
    for index in range(vector_count):
        for rule, names in DENSE_ARRAYS.items():
            for name in VOTER_ARRAYS + names:
                yield f"vector.{index}.{rule}.{name}"
    if settings.vote == "learned":
        yield from ["vote.sharpnesses", "vote.squares"]


def link_cell(learners):
    """The range of each word in a cell of the main table."""
    learners = [learner for learner in learners if learner.rule != "numeric_arow"]
    rules = [learner.rule for learner in learners]
    cell = [(0, 1e12) if rule == "winnow" else WEIGHT for rule in rules if "bayes" not in rule]
    cell += [(0, 0)] * (-len(cell) % 4) + [COUNT]
    counts_updates = set(rules) <= {"winnow", "perceptron", "naive_bayes"}
    for learner in learners:
        if learner.rule == "arow":
            cell.append(VARIANCE)
        elif learner.rule in ("winnow", "perceptron"):
            cell += [COUNT] * ((learner.links == "full") + counts_updates)
    return cell


def repair_array(str name, stored):
    limits = FLOAT_ARRAYS.get(name.rpartition(".")[2])
    if limits:
        return reset_outliers[float](stored, limits[0], limits[1], limits[2])
    return reset_outliers[double](stored, 0, MAX_COUNT, 0)


cdef object reset_outliers(stored, floating lowest, floating highest, floating fresh):
    """It copies the array only if a number must be reset."""
    cdef const unsigned char[::1] source = stored
    cdef bytearray copy = None
    cdef floating value
    cdef size_t i
    for i in range(source.shape[0] // sizeof(floating)):
        memcpy(&value, &source[i * sizeof(floating)], sizeof(floating))
        if not lowest <= value <= highest:
            if copy is None:
                copy = bytearray(stored)
            memcpy(<char*>copy + i * sizeof(floating), &fresh, sizeof(floating))
    return stored if copy is None else memoryview(copy)


# The name follows, and then for each link its label in 16 bits and its cell.
cdef packed struct StoredRow:
    uint64_t key
    uint32_t seen
    uint32_t last_learned
    uint16_t size
    uint16_t name_length
    uint16_t was_open


cdef class RowRepair:
    """Finds the rows of one table that can be kept. It copies none of them."""

    cdef size_t width, label_count
    cdef float lowest[MAX_CELL_WORDS]
    cdef float highest[MAX_CELL_WORDS]
    cdef Array _last_checks  # For each label, the last check that met it, to notice a repeat.
    cdef uint64_t _checks
    cdef StoredRow** _kept  # A hash table, by key.
    cdef size_t _slot_count

    def __init__(self, list cell, size_t label_count):
        assert len(cell) <= MAX_CELL_WORDS and label_count <= MAX_LABELS
        self.width, self.label_count = len(cell), label_count
        for word, bounds in enumerate(cell):
            self.lowest[word], self.highest[word] = bounds
        self._last_checks = Array()
        self._last_checks.fit(label_count * sizeof(uint64_t))

    def repair(self, list chunks):
        """Slices of the chunks, which hold whole valid rows, and each key once."""
        cdef Array memory = Array()
        cdef size_t most_rows = sum(map(len, chunks)) // self._length(1, 0)
        self._slot_count = most_rows + most_rows // 4 + 1
        self._kept = <StoredRow**>memory.fit(self._slot_count * sizeof(StoredRow*))
        for chunk in chunks:
            self._choose_rows(chunk)
        return [chunk[start:stop] for chunk in chunks for start, stop in self._kept_ranges(chunk)]

    cdef int _choose_rows(self, const unsigned char[::1] chunk) except -1:
        cdef size_t offset = 0
        cdef StoredRow* row
        cdef StoredRow** slot
        while row := self._next_row(chunk, &offset):
            slot = self._slot(row.key)
            if not slot[0] or (row.seen, row.size) > (slot[0].seen, slot[0].size):
                slot[0] = row
        return 0

    cdef list _kept_ranges(self, const unsigned char[::1] chunk):
        cdef size_t offset = 0, row_start, start = 0, stop = 0
        cdef StoredRow* row
        ranges = []
        while row := self._next_row(chunk, &offset):
            if self._slot(row.key)[0] == row:
                row_start = offset - self._length(row.size, row.name_length)
                if row_start != stop:
                    ranges.append((start, stop))
                    start = row_start
                stop = offset
        return [*ranges, (start, stop)]

    cdef StoredRow** _slot(self, uint64_t key) noexcept:
        cdef size_t slot = key % self._slot_count
        while self._kept[slot] and self._kept[slot].key != key:
            slot = (slot + 1) % self._slot_count
        return self._kept + slot

    cdef StoredRow* _next_row(self, const unsigned char[::1] chunk, size_t* offset) except? NULL:
        """The first valid row from the offset on, or NULL. It moves the offset past that row.

        A damaged row's header may not give its true length, so the search goes byte by byte.
        """
        cdef size_t start, end = chunk.shape[0]
        cdef StoredRow* row
        for start in range(offset[0], end):
            row = <StoredRow*>&chunk[start]
            if self._is_valid(row, end - start):
                offset[0] = start + self._length(row.size, row.name_length)
                return row
        return NULL

    cdef bint _is_valid(self, StoredRow* row, size_t available) noexcept:
        if available < sizeof(StoredRow) or available < self._length(row.size, row.name_length):
            return False
        if not (row.key and row.size and row.name_length <= MAX_NAME_BYTES and row.was_open <= 1):
            return False
        cdef uint64_t* last_checks = <uint64_t*>self._last_checks.data
        cdef const char* link = <char*>(row + 1) + row.name_length
        cdef uint16_t label
        cdef size_t _
        self._checks += 1
        for _ in range(row.size):
            memcpy(&label, link, 2)
            if label >= self.label_count or last_checks[label] == self._checks:
                return False
            if not self._is_in_range(link + 2):
                return False
            last_checks[label] = self._checks
            link += 2 + 4 * self.width
        return True

    cdef bint _is_in_range(self, const char* cell) noexcept:
        cdef size_t word
        cdef float value
        for word in range(self.width):
            memcpy(&value, cell + 4 * word, 4)
            if self.lowest[word] <= self.highest[word]:
                if not self.lowest[word] <= value <= self.highest[word]:
                    return False
        return True

    cdef size_t _length(self, size_t size, size_t name_length) noexcept:
        return sizeof(StoredRow) + name_length + size * (2 + 4 * self.width)
