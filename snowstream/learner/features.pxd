from libc.stdint cimport uint32_t, uint64_t
from libc.string cimport memcpy

from snowstream.learner.activity cimport Activity
from snowstream.learner.example cimport Example
from snowstream.learner.gate cimport Gate
from snowstream.learner.lesson cimport Lesson
from snowstream.learner.table cimport Row, row_name

cdef enum:
    # A feature's name starts with the low half of its field's key, and goes on with its token.
    FIELD_TAG_BYTES = 4


cdef class Features(Activity):
    cdef Gate gate
    cdef bint has_bias

    cdef int look_up(self, Example example) except -1 nogil
    cdef int link_truth(self, Example example, const Lesson* lesson) except -1 nogil
    cdef uint32_t add_feature(
        self, uint64_t key, uint64_t field_key, const char* token, size_t length
    ) except 0 nogil


cdef inline uint32_t field_tag(Row* row, size_t width) noexcept nogil:
    cdef uint32_t tag = 0
    memcpy(&tag, row_name(row, width), min(row.name_length, FIELD_TAG_BYTES))
    return tag


cdef inline tuple feature_name(Row* row, size_t width, dict paths):
    """A feature's path and token. The path is "?" if the field has been forgotten."""
    cdef bytes name = row_name(row, width)[:row.name_length]
    return paths.get(field_tag(row, width), "?"), name[FIELD_TAG_BYTES:].decode("utf-8", "replace")
