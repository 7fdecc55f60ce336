cimport cython
from libc.stdint cimport uint64_t
from libc.string cimport memcpy, strlen

from snowstream.messages.buffers cimport reserve


@cython.final
cdef class Encoder:
    cdef char* data
    cdef size_t used, capacity
    cdef bint is_json

    cdef void start(self, bint is_json) noexcept
    cdef bytes finish(self)
    cdef int open_map(self, size_t count) except -1
    cdef int open_list(self, size_t count) except -1
    cdef int close_map(self) except -1
    cdef int close_list(self) except -1
    cdef int null(self) except -1
    cdef int text(self, const char* text, size_t length) except -1
    cdef int string(self, str text) except -1
    cdef int integer(self, uint64_t number) except -1
    cdef int name(self, str name) except -1
    cdef int real(self, double number) except -1
    cdef int probability(self, double number) except -1

    cdef int _put(self, const char* text, size_t length) except -1
    cdef int _tagged(self, int tag, uint64_t value, int width) except -1
    cdef int _close(self, char bracket) except -1

    cdef inline int key(self, const char* name) except -1:
        """For a short name that needs no escape."""
        cdef size_t length = strlen(name)
        cdef char* out = self._room(length + 3)
        out[0] = c'"' if self.is_json else 0xA0 | length
        memcpy(out + 1, name, length)
        memcpy(out + 1 + length, b'":', 2)
        self.used += length + (3 if self.is_json else 1)
        return 0

    cdef inline char* _room(self, size_t length) except NULL:
        reserve(&self.data, &self.capacity, self.used + length + 1, 1)
        return self.data + self.used
