cimport cython
from libc.stdint cimport uint32_t, uint64_t

from snowstream.messages.message cimport Message
from snowstream.messages.reader cimport MessageReader
from snowstream.model.expired cimport ExpiredIds
from snowstream.model.pending cimport Pending, Slot
from snowstream.model.sketch cimport Likeness


cdef enum Finding:
    NOTHING
    HELD  # Its example is in `slot`.
    GONE  # Its example no longer waits, or cannot be told from another.
    EXCLUDED  # Its example was not to be learned.
    LEARNED  # Its row was learned, and is no longer held.


cdef struct Match:
    Finding finding
    Slot slot


@cython.final
cdef class Matcher:
    cdef Pending pending
    cdef ExpiredIds expired
    cdef MessageReader reader
    cdef bint has_unique_ids

    cdef Match for_bare_label(self, uint64_t id, uint32_t topic) except *
    cdef Match for_labelled_version(self, Message message, uint32_t topic) except *
    cdef Match for_row(self, MessageReader reader, uint32_t topic) except *
    cdef Slot in_topic(self, uint64_t id, uint32_t topic) noexcept
    cdef Slot early_label(self, uint64_t id) noexcept
    cdef bint is_another(self, Slot slot, Message message) except -1
    cdef Message example_in(self, Slot slot)
    cdef int remember(self, uint64_t id, Message example, Finding finding) except -1
    cdef int remember_anew(self, uint64_t id) except -1
    cdef Likeness _likeness(self, Slot slot, Message later) except *
    cdef bint _are_one(self, Slot slot, Slot other) except -1
    cdef size_t _sketch(self, Slot slot, uint32_t* marks) except? 0
    cdef bint _contradicts(self, Message message, const uint32_t* marks, size_t count) except -1
