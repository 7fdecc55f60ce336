"""A table's rows as messages, without a dict for each row."""

from cpython.bytes cimport PyBytes_AS_STRING
from cpython.long cimport PyLong_AsLongLongAndOverflow
from cpython.mem cimport PyMem_Free
from cpython.unicode cimport PyUnicode_AsUTF8AndSize
from libc.stdint cimport uint64_t
from libc.string cimport memcpy

from snowstream.messages.buffers cimport reserve, write_tagged

import msgpack

from snowstream.messages.python_values import FieldPacker


cdef class RowPacker:
    """Packs a row as the message that `FieldPacker` makes of `dict(zip(names, row))`.

    Only text, numbers, booleans and None are written here. Any other value is left to `FieldPacker`.
    """

    cdef list names, keys
    cdef object pack_fields
    cdef char* data
    cdef size_t used, capacity

    def __cinit__(self, list names not None):
        self.names, self.keys = names, [msgpack.packb(name) for name in names]
        self.pack_fields = FieldPacker().pack

    def __dealloc__(self):
        PyMem_Free(self.data)

    def pack(self, row):
        cdef bytes key
        cdef Py_ssize_t column = 0
        self.used = 0
        self.put_tagged(0xDF, len(self.keys), 4)
        for value in row:
            key = self.keys[column]
            self.put(PyBytes_AS_STRING(key), len(key))
            if not self.put_value(value):
                return self.pack_fields(dict(zip(self.names, row)))
            column += 1
        assert column == len(self.keys)
        return self.data[:self.used]

    cdef bint put_value(self, value) except -1:
        """Whether it could be written."""
        cdef const char* text
        cdef Py_ssize_t length
        cdef double number
        cdef uint64_t bits
        cdef int overflow
        if type(value) is str:
            try:
                text = PyUnicode_AsUTF8AndSize(value, &length)
            except UnicodeEncodeError:
                return False
            self.put_tagged(0xDB, length, 4)
            self.put(text, length)
        elif type(value) is float:
            number = value
            memcpy(&bits, &number, 8)
            self.put_tagged(0xCB, bits, 8)
        elif type(value) is int:
            bits = <uint64_t>PyLong_AsLongLongAndOverflow(value, &overflow)
            if overflow:
                return False
            self.put_tagged(0xD3, bits, 8)
        elif value is None or type(value) is bool:
            self.put_tagged(0xC0 if value is None else 0xC3 if value else 0xC2, 0, 0)
        else:
            return False
        return True

    cdef inline int put(self, const char* text, size_t length) except -1:
        reserve(&self.data, &self.capacity, self.used + length, 1)
        memcpy(self.data + self.used, text, length)
        self.used += length
        return 0

    cdef inline int put_tagged(self, int tag, uint64_t value, int width) except -1:
        cdef char[9] written
        write_tagged(written, tag, value, width)
        return self.put(written, 1 + width)
