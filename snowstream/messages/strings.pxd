from snowstream.messages.message cimport Message
from snowstream.messages.tape cimport Span


cdef struct TextStyle:
    bint strips_markup
    bint is_rich
    Py_ssize_t rich_pieces  # How many of a text's pieces may give rich features.


cdef int add_string(Message message, Span text, TextStyle style) except -1
cdef int add_text(Message message, Span text, TextStyle style, bint is_declared) except -1
cdef int add_whole(Message message, Span text) except -1
cdef bint add_iso_time(Message message, Span text) except -1
cdef bint add_epoch_time(Message message, double number) except -1
cdef bint is_recent_epoch_time(double number) noexcept nogil
cdef bytes as_displayed(Span text, TextStyle style)
cdef Span trimmed(Span text) noexcept nogil
