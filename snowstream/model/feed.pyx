"""What goes into the fold: records in their order, from the journal or from a file."""

import zlib

from cpython.list cimport PyList_GET_ITEM

from snowstream.messages.buffers cimport prefetch_content


cdef class Source:
    """A partition or a file, as predictions and rejects name it."""

    def __init__(self, str prefix, str topic="", *, bint holds_labels=False, bint is_file=False):
        self.prefix = prefix.encode(errors="replace")
        # An example's identity is this plus its offset, the same in every model.
        self.salt = <int64_t>zlib.crc32(self.prefix) << 30
        self.topic = zlib.crc32(topic.encode()) or 1
        self.holds_labels, self.is_file = holds_labels, is_file

    cdef str place(self, int64_t offset):
        return f"{self.prefix.decode()}{offset}"


cdef class Feed:
    """A cursor over records. It makes no object for each, which would cost as much as learning."""

    cdef bint advance(self) except -1:
        """Move to the next record, if there is one."""
        raise NotImplementedError

    cdef str place(self):
        return self.source.place(self.offset)


cdef class RowFeed(Feed):
    """A file's rows, whose lines stand for offsets; with keys, a topic's. They have no time."""

    cdef list values, keys
    cdef object lines
    cdef Py_ssize_t index

    def __init__(self, list values, lines, str source, list keys=None):
        self.values, self.keys, self.lines = values, keys, iter(lines)
        self.source = Source(source, is_file=keys is None)

    cdef bint advance(self) except -1:
        if self.index == len(self.values):
            return False
        if self.index + 2 < len(self.values):
            prefetch_content(PyList_GET_ITEM(self.values, self.index + 2))
        self.offset, self.value = next(self.lines), self.values[self.index]
        if self.keys is not None:
            self.key = self.keys[self.index]
        self.index += 1
        return True
