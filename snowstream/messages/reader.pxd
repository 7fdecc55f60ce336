cimport cython

from snowstream.messages.message cimport Message
from snowstream.messages.tape cimport Tape
from snowstream.messages.walker cimport Walker


@cython.final
cdef class MessageReader:
    cdef Tape tape
    cdef Walker walker
    cdef Message message
    cdef bint id_is_key, label_is_key
    cdef object pack
    cdef bytes last_packed  # What read_fields read last, while `message` still holds it.

    cpdef Message read(self, bytes value, bytes key=*)
    cdef int _parse(self, bytes value) except -1
    cdef int _read_reserved(self, bytes key) except -1


@cython.final
cdef class LabelReader:
    cdef MessageReader reader
    cdef object settings

    cpdef tuple read(self, bytes value, bytes key=*)
