# cython: cdivision=True
"""Writes values as JSON or as MessagePack. In JSON a comma follows each, until a bracket closes."""

cimport cython
from cpython.mem cimport PyMem_Free
from cpython.unicode cimport PyUnicode_AsUTF8AndSize
from libc.string cimport memset

from snowstream.messages.buffers cimport write_tagged
from snowstream.messages.utf8 cimport write_decimal, write_hex

cdef enum:
    ESCAPE_BYTES = 6  # As in \u001b.
    NUMBER_BYTES = 32
    # A probability keeps nine digits. Up to this many places, both encodings give the same double.
    MAX_PLACES = 22


@cython.final
cdef class Encoder:
    """A growing buffer to which values are appended, in JSON or in MessagePack."""

    def __dealloc__(self):
        PyMem_Free(self.data)

    cdef void start(self, bint is_json) noexcept:
        self.is_json = is_json
        self.used = 0

    cdef bytes finish(self):
        return self.data[:self.used - self.is_json]

    cdef int open_map(self, size_t count) except -1:
        if self.is_json or count < 16:
            return self._tagged(c'{' if self.is_json else 0x80 | count, 0, 0)
        return self._tagged(0xDF, count, 4)

    cdef int open_list(self, size_t count) except -1:
        if self.is_json or count < 16:
            return self._tagged(c'[' if self.is_json else 0x90 | count, 0, 0)
        return self._tagged(0xDD, count, 4)

    cdef int close_map(self) except -1:
        return self._close(c'}')

    cdef int close_list(self) except -1:
        return self._close(c']')

    cdef int null(self) except -1:
        return self._put("null,", 5) if self.is_json else self._tagged(0xC0, 0, 0)

    cdef int text(self, const char* text, size_t length) except -1:
        if not self.is_json:
            if length < 32:
                self._tagged(0xA0 | length, 0, 0)
            else:
                self._tagged(0xDB, length, 4)
            return self._put(text, length)
        cdef char* out = self._room(ESCAPE_BYTES * length + 3)
        cdef unsigned char byte
        out[0] = c'"'
        out += 1
        for byte in (<const unsigned char*>text)[:length]:
            if byte < 0x20 or byte == c'"' or byte == c'\\':
                memcpy(out, b"\\u", 2)
                write_hex(byte, 4, out + 2)
                out += ESCAPE_BYTES
            else:
                out[0] = byte
                out += 1
        memcpy(out, b'",', 2)
        self.used = out + 2 - self.data
        return 0

    cdef int string(self, str text) except -1:
        cdef Py_ssize_t length
        cdef const char* encoded = PyUnicode_AsUTF8AndSize(text, &length)
        return self.text(encoded, length)

    cdef int name(self, str name) except -1:
        """As `key`, for any text."""
        self.string(name)
        if self.is_json:
            self.data[self.used - 1] = c':'
        return 0

    cdef int real(self, double number) except -1:
        """It must be finite."""
        cdef uint64_t bits
        if not self.is_json:
            memcpy(&bits, &number, 8)
            return self._tagged(0xCB, bits, 8)
        cdef bytes text = b"%r," % number
        return self._put(text, len(text))

    cdef int integer(self, uint64_t number) except -1:
        if not self.is_json:
            return self._tagged(0xCF, number, 8) if number >> 32 else self._tagged(0xCE, number, 4)
        cdef size_t length = write_decimal(number, False, self._room(NUMBER_BYTES))
        self.used += length
        return self._put(",", 1)

    cdef int probability(self, double number) except -1:
        cdef size_t places = 9
        cdef double scale = 1e9
        number = min(number, 1) if number > 0 else 0
        while number * scale < 1e8 and places < MAX_PLACES:
            scale *= 10
            places += 1
        cdef uint64_t bits, digits = <uint64_t>(number * scale + 0.5)
        if not self.is_json:
            number = digits / scale
            memcpy(&bits, &number, 8)
            return self._tagged(0xCB, bits, 8)
        if digits == 0 or digits == scale:
            return self._put("1.0," if digits else "0.0,", 4)
        while digits % 10 == 0:
            digits //= 10
            places -= 1
        cdef char[NUMBER_BYTES] written
        cdef size_t length = write_decimal(digits, False, written)
        cdef char* out = self._room(NUMBER_BYTES)
        memset(out, c'0', NUMBER_BYTES)
        out[1] = c'.'
        memcpy(out + 2 + places - length, written, length)
        out[2 + places] = c','
        self.used += 3 + places
        return 0

    cdef inline int _put(self, const char* text, size_t length) except -1:
        memcpy(self._room(length), text, length)
        self.used += length
        return 0

    cdef inline int _tagged(self, int tag, uint64_t value, int width) except -1:
        write_tagged(self._room(1 + width), tag, value, width)
        self.used += 1 + width
        return 0

    cdef inline int _close(self, char bracket) except -1:
        if not self.is_json:
            return 0
        self.used -= self.data[self.used - 1] == c','
        return self._tagged(bracket, c',', 1)
