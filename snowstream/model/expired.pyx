"""The ids of examples that no longer wait, so that their labels are known for orphans."""

cimport cython
from libc.string cimport memcpy

from snowstream.learner.hashing cimport SLOT_MULTIPLIER

# So the last 500,000 to 1,000,000 ids are remembered, in at most 40 MB.
cdef size_t GENERATION_IDS = 500_000


@cython.final
cdef class Generation:
    """Traces in the order in which they came, and a hash index of them."""

    def __init__(self):
        self.traces, self.slots, self.slot_bits = Array(), Array(), 4
        self.slots.fit(sizeof(uint32_t) << self.slot_bits)

    cdef Trace* find(self, uint64_t id) noexcept:
        cdef uint32_t number = self._slot(id)[0]
        return <Trace*>self.traces.data + number - 1 if number else NULL

    cdef int put(self, const Trace* trace) except -1:
        cdef size_t i
        cdef uint32_t* slot = self._slot(trace.id)
        if not slot[0]:
            self.count += 1
            self.traces.fit(self.count * sizeof(Trace))
            slot[0] = self.count
        (<Trace*>self.traces.data)[slot[0] - 1] = trace[0]
        if 2 * self.count > 1ULL << self.slot_bits:
            self.slots, self.slot_bits = Array(), self.slot_bits + 1
            self.slots.fit(sizeof(uint32_t) << self.slot_bits)
            for i in range(self.count):
                self._slot((<Trace*>self.traces.data)[i].id)[0] = i + 1
        return 0

    cdef uint32_t* _slot(self, uint64_t id) noexcept:
        """The id's, or the empty one where it belongs. A slot counts traces from 1."""
        cdef uint32_t* slots = <uint32_t*>self.slots.data
        cdef size_t at = id * SLOT_MULTIPLIER >> (64 - self.slot_bits)
        while slots[at] and (<Trace*>self.traces.data)[slots[at] - 1].id != id:
            at = (at + 1) & ((1ULL << self.slot_bits) - 1)
        return slots + at


@cython.final
cdef class ExpiredIds:
    """Two generations of traces. When the young one is full, the old one is forgotten."""

    def __init__(self):
        self.young, self.old = Generation(), Generation()

    cdef const Trace* find(self, uint64_t id) noexcept:
        cdef const Trace* trace = self.young.find(id)
        return trace if trace else self.old.find(id)

    cdef int put(self, const Trace* trace) except -1:
        self.young.put(trace)
        if self.young.count == GENERATION_IDS:
            self.young, self.old = Generation(), self.young
        return 0

    def dump(self):
        return [self.old.traces.dump(), self.young.traces.dump()]

    def restore(self, const unsigned char[::1] stored):
        cdef Trace trace
        cdef size_t i
        if stored.shape[0] % sizeof(Trace):
            raise ValueError("an expired id is cut short")
        for i in range(stored.shape[0] // sizeof(Trace)):
            memcpy(&trace, &stored[i * sizeof(Trace)], sizeof(Trace))
            if trace.mark_count > TRACE_MARKS:
                raise ValueError("an expired id is malformed")
            self.put(&trace)
