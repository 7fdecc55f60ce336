cimport cython

from snowstream.messages.message cimport Change
from snowstream.messages.tape cimport Node, Tape


@cython.final
cdef class Envelope:
    cdef Tape whole  # The caller parses the message onto it.
    cdef bint may_be_debezium
    cdef list texts  # Those of converted values, which the row's nodes point into.
    # What the last message turned out to be.
    cdef bint is_debezium, is_wrapped

    cdef Change unwrap(self, Tape row, bint is_key) except *
    cdef int _copy(self, const Node* node, object plan, Tape row) except -1
    cdef int _copy_items(self, const Node* node, object plan, Tape row) except -1
    cdef object _decimal(self, const Node* unscaled, object scale)
    cdef int _put(self, object value, Tape row) except -1
