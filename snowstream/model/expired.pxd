cimport cython
from libc.stdint cimport uint8_t, uint16_t, uint32_t, uint64_t

from snowstream.learner.arrays cimport Array

cdef enum:
    TRACE_MARKS = 5


# What is remembered of an example that no longer waits. It holds none of its values.
cdef packed struct Trace:
    uint64_t id
    uint32_t marks[TRACE_MARKS]
    uint16_t mark_count
    uint8_t is_excluded
    uint8_t is_learned_row


@cython.final
cdef class Generation:
    cdef Array traces, slots
    cdef size_t count, slot_bits

    cdef Trace* find(self, uint64_t id) noexcept
    cdef int put(self, const Trace* trace) except -1
    cdef uint32_t* _slot(self, uint64_t id) noexcept


@cython.final
cdef class ExpiredIds:
    cdef Generation young, old

    cdef const Trace* find(self, uint64_t id) noexcept
    cdef int put(self, const Trace* trace) except -1
