"""What the Avro and the Protobuf reader share: a cursor over a body, and MessagePack to write.

Each value takes at least a byte, so the limit on a message's size also limits a reader's time.
"""

cimport cython
from cpython.mem cimport PyMem_Free
from cpython.unicode cimport PyUnicode_AsUTF8AndSize
from libc.string cimport memcpy

from snowstream.messages.buffers cimport reserve, write_tagged
from snowstream.messages.limits cimport MAX_DEPTH, MAX_MESSAGE_BYTES

from snowstream.errors import Rejected

cdef enum:
    FIRST_CAPACITY = 480


@cython.final
cdef class Packer:
    """Writes one MessagePack message, within a message's size and depth."""

    def __dealloc__(self):
        PyMem_Free(self.data)

    cdef bytes finish(self):
        return self.data[:self.used]

    cdef int raw(self, const char* content, size_t length) except -1:
        cdef size_t needed = self.used + length
        if needed > MAX_MESSAGE_BYTES:
            raise Rejected(
                "too_large",
                f"decoded, the message has over {<int>MAX_MESSAGE_BYTES:,} bytes. Send less.",
            )
        reserve(&self.data, &self.capacity, max(needed, <size_t>FIRST_CAPACITY), 1)
        memcpy(self.data + self.used, content, length)
        self.used = needed
        return 0

    cdef int tagged(self, unsigned char tag, uint64_t number, int width) except -1:
        cdef char[9] written
        write_tagged(written, tag, number, width)
        return self.raw(written, 1 + width)

    cdef int integer(self, int64_t number) except -1:
        if -32 <= number < 128:
            return self.tagged(number & 0xFF, 0, 0)
        if number == <int>number:
            return self.tagged(0xD2, number, 4)
        return self.tagged(0xD3, number, 8)

    cdef int sized(self, bint is_text, const char* content, size_t length) except -1:
        if is_text and length < 32:
            self.tagged(0xA0 | length, 0, 0)
        else:
            self.tagged(0xDB if is_text else 0xC6, length, 4)
        return self.raw(content, length)

    cdef int scalar(self, value) except -1:
        cdef Py_ssize_t length
        cdef const char* text
        cdef double real
        cdef uint64_t bits
        if isinstance(value, str):
            text = PyUnicode_AsUTF8AndSize(value, &length)
            return self.sized(True, text, length)
        if isinstance(value, float):
            real = value
            memcpy(&bits, &real, 8)
            return self.tagged(0xCB, bits, 8)
        if isinstance(value, bytes):
            return self.sized(False, <bytes>value, len(<bytes>value))
        if value is None or value is True or value is False:
            return self.tagged(0xC0 if value is None else 0xC3 if value else 0xC2, 0, 0)
        if value > 0x7FFFFFFF:
            return self.tagged(0xCF, value, 8)
        return self.integer(value)

    cdef Py_ssize_t open(self, bint is_map, int depth) except -1:
        """Starts a map or a list, whose count `close` fills in. The outermost has depth 1."""
        if depth > MAX_DEPTH:
            raise Rejected(
                "too_deep", f"the message is nested over {<int>MAX_DEPTH} deep. Flatten it."
            )
        self.tagged(0xDF if is_map else 0xDD, 0, 4)
        return self.used

    cdef void close(self, Py_ssize_t opened, size_t count) noexcept:
        cdef int i
        for i in range(4):
            self.data[opened - 1 - i] = <char>(count >> 8 * i)


@cython.final
cdef class Cursor:
    """A place in a body. Reading past its end is a rejection of the given kind."""

    def __cinit__(self, str kind):
        self.kind = kind

    cdef int start(self, bytes content, Py_ssize_t index) except -1:
        assert 0 <= index <= len(content)
        self.content = content
        self.at = <const unsigned char*>content + index
        self.end = <const unsigned char*>content + len(content)
        return 0

    cdef int fail(self, str problem) except -1:
        raise Rejected(self.kind, f"{problem}. Check that the producer names the schema it uses.")

    cdef const unsigned char* take(self, int64_t length) except NULL:
        if not 0 <= length <= self.end - self.at:
            self.fail("the body ends in the middle of a value")
        self.at += length
        return self.at - length

    cdef uint64_t varint(self) except? 0:
        cdef uint64_t number = 0, byte
        cdef int shift
        for shift in range(0, 70, 7):
            byte = self.take(1)[0]
            number |= (byte & 0x7F) << shift
            if byte < 0x80:
                return number
        return self.fail("a number in the body has over 64 bits")

    cdef int64_t zigzag(self) except? 0:
        cdef uint64_t number = self.varint()
        return <int64_t>(number >> 1) ^ -<int64_t>(number & 1)
