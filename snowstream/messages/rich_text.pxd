from snowstream.messages.message cimport Message
from snowstream.messages.tape cimport Span
from snowstream.messages.walker cimport Leaf

cdef Py_ssize_t pieces_allowed(Message message, const Leaf* leaves, size_t count) noexcept
cdef int add_rich_features(Message message, Span text, Py_ssize_t most, bint is_declared) except -1


cdef inline bint is_rich_token(const char* token, size_t length) noexcept nogil:
    """Whether a token of a field is neither a word nor a value, but one that rich text adds."""
    cdef char last = token[length - 1]
    return token[0] != c'=' and (last == c'"' or last == c'*' or last == c')')
