cimport cython

from snowstream.messages.message cimport Message
from snowstream.messages.tape cimport Node, Tape
from snowstream.messages.walker cimport Walker


@cython.final
cdef class KeptWriter:
    cdef char* data
    cdef size_t used, capacity
    cdef char* is_read  # For each node of the tape.
    cdef size_t mark_capacity
    cdef const Node* root

    cdef bytes write(self, Tape tape, Walker walker, Message message)
    cdef bint _map(self, const Node* node) except -1
    cdef bint _list(self, const Node* node) except -1
    cdef bint _value(self, const Node* node) except -1
    cdef int _scalar(self, const Node* node) except -1


cdef int parse_kept(Tape tape) except -1
