cimport cython
from libc.stdint cimport uint64_t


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
    cdef int key(self, const char* name) except -1
    cdef int null(self) except -1
    cdef int text(self, const char* text, size_t length) except -1
    cdef int string(self, str text) except -1
    cdef int integer(self, uint64_t number) except -1
    cdef int probability(self, double number) except -1

    cdef char* _room(self, size_t length) except NULL
    cdef int _put(self, const char* text, size_t length) except -1
    cdef int _tagged(self, int tag, uint64_t value, int width) except -1
    cdef int _close(self, char bracket) except -1
