# cython: cdivision=True
"""Rehearsal for a number: it tells when labels come sorted, and keeps examples to mix in."""

from cpython.bytes cimport PyBytes_FromStringAndSize
from libc.string cimport memcpy

from snowstream.learner.chance cimport chance
from snowstream.learner.example cimport Listed
from snowstream.learner.kept cimport check_record, pack, packed_size

import struct

from snowstream.learner.settings import MAX_QUANTITY
from snowstream.learner.store import MAX_KEPT_BYTES

cdef size_t MAX_KEPT_EXAMPLES = 4096
cdef size_t max_kept_bytes = MAX_KEPT_BYTES
# Labels that come with their examples may really rise for a while, as a temperature does.
cdef double PROMPT_RUN = 64
cdef double UNUSUAL = 4
cdef double LONGEST_DECAY = 0.99
cdef double LATE_RUN = 10
cdef double AFTERMATH = 32
cdef double CONCORDANCE_SPAN = 1000
cdef double MIN_CONCORDANCE = 0.1

# A record is an example as kept.pyx packs it, and then its label.
_LABEL = struct.Struct("<d")


cdef class Replay:
    """A random sample of the recent examples. In a long run it stays a sample of the whole run."""

    def __init__(self):
        self.stored, self.records, self._example = Reals(), [], KeptExample()
        self.order = <Order*>self.stored.hold(sizeof(Order) // sizeof(double))

    cdef bint observe(self, double label, bint is_late) noexcept:
        """Counts a label, and tells whether it is in a run."""
        cdef Order* order = self.order
        cdef double before = self.run_length()
        order.rising = order.rising + 1 if label >= order.last else 0
        order.falling = order.falling + 1 if label <= order.last else 0
        order.last, order.aftermath = label, max(order.aftermath - 1, 0.0)
        if self.run_length() <= before:
            order.longest = max(order.longest * LONGEST_DECAY, before)
        if not self.is_long():
            order.concordance = order.comparisons = 0
        if is_late and self.run_length() >= LATE_RUN:
            order.aftermath = AFTERMATH
        return order.aftermath > 0 or self.is_long()

    cdef double run_length(self) noexcept:
        return max(self.order.rising, self.order.falling)

    cdef bint is_long(self) noexcept:
        """Where most labels are 0, long stretches of them are usual, and no run."""
        return self.run_length() >= max(PROMPT_RUN, UNUSUAL * self.order.longest)

    cdef void compare(self, double predicted, double true) noexcept:
        """Takes the differences between an example of the run and a rehearsed one."""
        cdef double agreement = ((predicted > 0) - (predicted < 0)) * ((true > 0) - (true < 0))
        cdef Order* order = self.order
        if true:
            order.comparisons = min(max(order.comparisons, 0.0) + 1, CONCORDANCE_SPAN)
            order.concordance += (agreement - order.concordance) / order.comparisons

    cdef bint is_counter(self) noexcept:
        """Whether the labels run and the features say nothing of them, as with a running total."""
        cdef bint is_late = self.order.aftermath > 0
        return self.is_long() and not is_late and self.order.concordance < MIN_CONCORDANCE

    cdef int keep(self, Example example, double label, double weight, uint64_t learned) except -1:
        cdef list records = self.records
        if chance(learned, 1) * self.run_length() > len(records) + 1:
            return 0
        example.listed = Listed(NULL, 0, False)
        cdef size_t place, turn = 1 << 20, size = packed_size(example) + sizeof(label)
        if size > max_kept_bytes // 16:
            return 0
        cdef bytes record = PyBytes_FromStringAndSize(NULL, size)
        pack(example, weight, record)
        memcpy(<char*>record + size - sizeof(label), &label, sizeof(label))
        while <size_t>len(records) >= MAX_KEPT_EXAMPLES or self.size + size > max_kept_bytes:
            place, turn = <size_t>(chance(learned, turn) * len(records)), turn + 1
            self.size -= len(<bytes>records[place])
            records[place] = records[-1]
            records.pop()
        records.append(record)
        self.size += size
        return 0

    cdef KeptExample draw(self, Table links, double place):
        """The example at that place, from 0 to 1, or None. It is valid until the next is kept."""
        if not self.records:
            return None
        cdef bytes record = self.records[<size_t>(place * len(self.records))]
        memcpy(&self.label, <char*>record + len(record) - sizeof(double), sizeof(double))
        self._example.unpack(record, links)
        return self._example

    def dump(self):
        return self.records

    def load(self, list pieces):
        for record in map(bytes, pieces):
            check_record(record[:-_LABEL.size], 0)
            if not abs(_LABEL.unpack(record[-_LABEL.size:])[0]) <= MAX_QUANTITY:
                raise ValueError("a kept example's label is out of range")
            self.records.append(record)
            self.size += len(record)
