from libc.stdint cimport int64_t, uint32_t


cdef class Source:
    cdef bytes prefix
    cdef int64_t salt
    cdef uint32_t topic  # A hash of its name; never 0.
    cdef bint holds_labels, is_file

    cdef str place(self, int64_t offset)


cdef class Feed:
    cdef int64_t now  # When the records were read, at the latest.
    cdef readonly list taught  # Unless it is None, the fold adds a lesson for each label it learns.
    cdef tuple lesson  # Another shard's, if that is in hand in place of a record.
    # The record in hand.
    cdef Source source
    cdef tuple headers  # None in a file.
    cdef int64_t offset, time
    cdef bytes key, value
    # Where those two may have been decoded: the broker's record, and any rejection that came of it.
    cdef object original, error

    cdef bint advance(self) except -1
    cdef str place(self)
