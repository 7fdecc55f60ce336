from libc.math cimport NAN

from snowstream.messages.message cimport Message
from snowstream.messages.tape cimport Span
from snowstream.messages.walker cimport Leaf

cdef int add_bins(Message message, double number) except -1
cdef int add_vector(Message message, const Leaf* leaves, size_t count) except -1
cdef double parse_written_number(Span text) except? -1


cdef inline double written_number(Span text) except? -1:
    """The number that a string holds, or NaN. Digits with a leading zero are a code, not a number."""
    # Most strings start with a letter, and are spared a call.
    return parse_written_number(text) if text.length and text.start[0] <= c'9' else NAN
