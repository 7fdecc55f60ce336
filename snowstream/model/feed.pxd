from libc.stdint cimport int64_t


cdef class Source:
    cdef bytes prefix
    cdef int64_t salt
    cdef bint holds_labels, is_file


cdef class Feed:
    # The record in hand.
    cdef Source source
    cdef int64_t offset, time
    cdef bytes key, value

    cdef bint advance(self) except -1
    cdef str place(self)
