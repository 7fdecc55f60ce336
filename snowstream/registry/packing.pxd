from libc.stdint cimport int64_t, uint64_t


cdef class Packer:
    cdef char* data
    cdef size_t used, capacity

    cdef bytes finish(self)
    cdef int raw(self, const char* content, size_t length) except -1
    cdef int tagged(self, unsigned char tag, uint64_t number, int width) except -1
    cdef int integer(self, int64_t number) except -1
    cdef int sized(self, bint is_text, const char* content, size_t length) except -1
    cdef int scalar(self, value) except -1
    cdef Py_ssize_t open(self, bint is_map, int depth) except -1
    cdef void close(self, Py_ssize_t opened, size_t count) noexcept


cdef class Cursor:
    cdef bytes content
    cdef str kind
    cdef const unsigned char* at
    cdef const unsigned char* end

    cdef int start(self, bytes content, Py_ssize_t index) except -1
    cdef int fail(self, str problem) except -1
    cdef const unsigned char* take(self, int64_t length) except NULL
    cdef uint64_t varint(self) except? 0
    cdef int64_t zigzag(self) except? 0
