from libc.stdint cimport uint32_t
from libc.string cimport memcpy

from snowstream.learner.activity cimport FIELD_TAG_BYTES
from snowstream.learner.table cimport Row, row_name


cdef inline uint32_t field_tag(Row* row, size_t width) noexcept:
    cdef uint32_t tag = 0
    memcpy(&tag, row_name(row, width), min(row.name_length, FIELD_TAG_BYTES))
    return tag


cdef inline tuple feature_name(Row* row, size_t width, dict paths):
    """A feature's path and token. The path is "?" if the field has been forgotten."""
    cdef bytes name = row_name(row, width)[:row.name_length]
    return paths.get(field_tag(row, width), "?"), name[FIELD_TAG_BYTES:].decode("utf-8", "replace")
