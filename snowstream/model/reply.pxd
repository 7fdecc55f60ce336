cimport cython
from libc.stdint cimport uint64_t

from snowstream.messages.message cimport Message
from snowstream.messages.reader cimport MessageReader
from snowstream.messages.writer cimport PredictionWriter
from snowstream.model.head cimport Errand


@cython.final
cdef class Replier:
    cdef list heads
    cdef bint has_names  # By `targets`.
    cdef MessageReader reader
    cdef PredictionWriter writer
    cdef list predictions, keys, headers

    cdef Reply reply_to(self, Message message, uint64_t step, bytes prefix, uint64_t offset)
    cdef bytes write(self, Reply reply)
    cdef bytes detailed(self, bytes value, Py_ssize_t room)


@cython.final
cdef class Reply(Errand):
    cdef Replier replier
    cdef bytes id, prefix, key
    cdef tuple headers
    cdef object label  # With `targets`, a list of each one's.
    cdef bint is_json
    cdef uint64_t step, offset
