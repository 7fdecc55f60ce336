# cython: cdivision=True
"""The gate: it keeps the learners from fields that say nothing about the label."""

from libc.math cimport sqrtf
from libc.stdint cimport UINT32_MAX
from libc.string cimport memcpy

from snowstream.learner.arithmetic cimport float_max, float_min
from snowstream.learner.table cimport Row, find_slot, next_row, row_at, row_cells, row_name

from snowstream.learner.layout import BIAS_PATH

cdef float DECAY = 0.9999
# Until some field's z reaches this, there is no telling fields apart.
cdef float CONVINCING_Z = 5
cdef float PASSING_Z = 3.5
cdef float PASSING_SHARE = 0.25


cdef inline Evidence* evidence_at(Table table, uint32_t address) noexcept:
    return <Evidence*>row_cells(row_at(table.words, address))


cdef class Gate:
    """While it is off, every field is open, and it only remembers their paths."""

    def __init__(self, bint is_on):
        self.is_on = is_on
        self.table = Table([(0, -1e15, 1e15), (0, 0, 1e30), (0, -1e30, 1e30), (1, 0, 1)])
        self.table.label_count = 1
        self._verdicts = Array()

    cdef int judge(self, Example example) except -1:
        cdef size_t i
        cdef float best = 0
        cdef Verdict* verdicts = <Verdict*>self._verdicts.fit(example.field_count * sizeof(Verdict))
        self.verdicts = verdicts
        for i in range(example.field_count):
            verdicts[i].row = find_slot(self.table, example.fields[i].key).row
            verdicts[i].z = evidence_at(self.table, verdicts[i].row).z
            best = float_max(best, verdicts[i].z)
        cdef bint all_pass = not self.is_on or best < CONVINCING_Z
        cdef float passing = float_min(PASSING_Z, best * PASSING_SHARE)
        for i in range(example.field_count):
            verdicts[i].is_open = (
                all_pass | (verdicts[i].z >= passing) | (example.fields[i].is_strengths != 0)
            )
        return 0

    cdef int learn(self, Example example) except -1:
        cdef size_t i
        cdef Field* field
        cdef Verdict* verdict
        cdef Row* row
        for i in range(example.field_count):
            field, verdict = example.fields + i, self.verdicts + i
            if not field.feature_count:
                continue
            if not verdict.row:
                verdict.row = self.add_field(
                    field.key, example.text + field.path_start, field.path_length
                )
            row = row_at(self.table.words, verdict.row)
            row.stamp = self.table.clock
            row.seen += row.seen != UINT32_MAX
            if self.is_on:
                weigh(evidence_at(self.table, verdict.row), verdict)
        return 0

    cdef uint32_t add_field(self, unsigned long long key, const char* path, size_t length) except 0:
        cdef uint32_t address = self.table.add_row(key, 1, length)
        self.table.add_cell(&address, 0)
        memcpy(row_name(row_at(self.table.words, address), self.table.width), path, length)
        return address

    def paths_by_tag(self):
        """By the low half of the field's key, which is how a feature names its field."""
        return {key & 0xFFFFFFFF: path for key, path, _, _ in self.fields()} | {0: BIAS_PATH}

    def fields(self):
        """The key, path and z of each field, and whether it was last open."""
        cdef Row* row
        cdef Evidence* evidence
        cdef uint32_t address = next_row(self.table, 0)
        found = []
        while address:
            row, evidence = row_at(self.table.words, address), evidence_at(self.table, address)
            path = row_name(row, self.table.width)[:row.name_length].decode("utf-8", "replace")
            found.append((row.key, path, evidence.z, evidence.was_open > 0))
            address = next_row(self.table, address)
        return found


cdef inline void weigh(Evidence* evidence, Verdict* verdict) noexcept:
    evidence.lift = DECAY * evidence.lift + verdict.lift
    evidence.squares = DECAY * DECAY * evidence.squares + verdict.lift * verdict.lift
    # A field that has had no lift for ages would end as a ratio of two rounding errors.
    if evidence.squares < <float>1e-20:
        evidence.lift = evidence.squares = evidence.z = 0
    else:
        evidence.z = evidence.lift / sqrtf(evidence.squares)
    evidence.was_open = verdict.is_open
