from snowstream.messages.message cimport Message
from snowstream.messages.strings cimport TextStyle
from snowstream.messages.walker cimport Leaf, Leaves

cdef int add_strengths(Message message, Leaves* strengths) except -1
cdef int add_fields(Message message, Leaves* fields, bint infers) except -1
cdef TextStyle text_style(
    Message message, const Leaf* leaves, size_t count, bint infers, bint is_rich
) noexcept
cdef const Leaf* least_name(Message message, const Leaf* leaves, size_t count) noexcept


cdef inline size_t end_of_key(const Leaves* leaves, size_t first) noexcept nogil:
    """Where the sorted leaves with the key of this one end."""
    cdef size_t end = first + 1
    while end < leaves.count and leaves.items[end].key == leaves.items[first].key:
        end += 1
    return end
