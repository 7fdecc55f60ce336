from snowstream.messages.message cimport Message
from snowstream.messages.tape cimport Span

cdef int add_string(Message message, Span text) except -1
cdef int add_whole(Message message, Span text) except -1
cdef bint add_iso_time(Message message, Span text) except -1
cdef bint add_epoch_time(Message message, double number) except -1
cdef bint is_recent_epoch_time(double number) noexcept nogil
cdef bytes without_markup(Span text)
cdef Span trimmed(Span text) noexcept nogil
