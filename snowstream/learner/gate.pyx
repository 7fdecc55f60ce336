# cython: cdivision=True
"""The gate: it keeps the learners from fields that say nothing about the label."""

from libc.math cimport sqrtf
from libc.stdint cimport UINT32_MAX
from libc.string cimport memcpy

from snowstream.learner.arithmetic cimport float_max, float_min
from snowstream.learner.table cimport Row, find_slot, next_row, row_at, row_cells, row_name

from collections import namedtuple

from snowstream.learner.layout import BIAS_PATH, MAX_FIELDS

FieldGate = namedtuple("FieldGate", ["path", "z", "is_open"])

cdef float DECAY = 0.9999
# Until some field's z reaches this, every field is open.
cdef float DECISIVE_Z = 5
cdef float PASSING_Z = 3.5
cdef float PASSING_SHARE = 0.25

# The first, lowest and highest value of each member of FieldStats.
COLUMNS = [(0, -1e15, 1e15), (0, 0, 1e30), (0, -1e30, 1e30), (1, 0, 1)]
assert 4 * len(COLUMNS) == sizeof(FieldStats)


cdef inline FieldStats* stats_at(Table table, uint32_t address) noexcept nogil:
    return <FieldStats*>row_cells(row_at(table.words, address))


cdef class Gate:
    """Online feature selection by field: it opens those whose features predict the label.

    While it is off, every field is open, and it only remembers their paths.
    """

    def __init__(self, bint is_on):
        self.is_on = is_on
        self.table = Table(COLUMNS, MAX_FIELDS)
        self.table.label_count = 1
        self._decisions = Array()

    cdef int decide(self, Example example) except -1 nogil:
        cdef size_t i
        cdef float best = 0
        cdef size_t size = example.field_count * sizeof(Decision)
        cdef Decision* decisions = <Decision*>self._decisions.fit(size)
        self.decisions = decisions
        for i in range(example.field_count):
            decisions[i].row = find_slot(self.table, example.fields[i].key).row
            decisions[i].z = stats_at(self.table, decisions[i].row).z
            best = float_max(best, decisions[i].z)
        cdef bint all_pass = not self.is_on or best < DECISIVE_Z
        cdef float passing = float_min(PASSING_Z, best * PASSING_SHARE)
        for i in range(example.field_count):
            decisions[i].is_open = (
                all_pass | (decisions[i].z >= passing) | (example.fields[i].is_strengths != 0)
            )
        return 0

    cdef int learn(self, Example example, const Lesson* lesson) except -1 nogil:
        cdef size_t i
        cdef Field* field
        cdef Decision* decision
        cdef Row* row
        for i in range(example.field_count):
            field, decision = example.fields + i, self.decisions + i
            if not field.feature_count:
                continue
            if not decision.row:
                decision.row = self.add_field(
                    field.key, example.text + field.path_start, field.path_length
                )
            row = row_at(self.table.words, decision.row)
            row.last_learned = self.table.learned
            row.seen += min(lesson.times, UINT32_MAX - row.seen)
            if self.is_on:
                update_stats(stats_at(self.table, decision.row), decision, lesson)
        return 0

    cdef uint32_t add_field(
        self, unsigned long long key, const char* path, size_t length
    ) except 0 nogil:
        cdef uint32_t address = self.table.add_row(key, 1, length)
        self.table.add_cell(&address, 0)
        memcpy(row_name(row_at(self.table.words, address), self.table.width), path, length)
        return address

    def paths_by_tag(self):
        """By the low half of the field's key, which is how a feature names its field."""
        return {key & 0xFFFFFFFF: path for key, path, _, _ in self.fields()} | {0: BIAS_PATH}

    def closed_tags(self):
        return {key & 0xFFFFFFFF for key, _, _, is_open in self.fields() if not is_open}

    def field_gates(self):
        return sorted([FieldGate(*field[1:]) for field in self.fields()])

    def fields(self):
        """The key, path and z of each field, and whether it was last open."""
        cdef Row* row
        cdef FieldStats* stats
        cdef uint32_t address = next_row(self.table, 0)
        found = []
        while address:
            row, stats = row_at(self.table.words, address), stats_at(self.table, address)
            path = row_name(row, self.table.width)[:row.name_length].decode("utf-8", "replace")
            found.append((row.key, path, stats.z, stats.was_open > 0))
            address = next_row(self.table, address)
        return found


cdef inline void update_stats(
    FieldStats* stats, Decision* decision, const Lesson* lesson
) noexcept nogil:
    """A dominant label's examples count for less, or their noise would drown a rare label's lift.

    A heavy example is still one observation, so it counts for no more than 1.
    """
    cdef float say = float_min(1, lesson.weight * lesson.rarity)
    cdef float decay = 1 - (1 - DECAY) * say, lift = say * decision.lift
    stats.lift = decay * stats.lift + lift
    stats.squares = decay * decay * stats.squares + lift * lift
    # A field that has had no lift for ages would end as a ratio of two rounding errors.
    if stats.squares < <float>1e-20:
        stats.lift = stats.squares = stats.z = 0
    else:
        stats.z = stats.lift / sqrtf(stats.squares)
    stats.was_open = decision.is_open
