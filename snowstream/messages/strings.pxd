from snowstream.messages.message cimport Message
from snowstream.messages.tape cimport Span

cdef int add_string(Message message, Span text) except -1
cdef Span trimmed(Span text) noexcept nogil
