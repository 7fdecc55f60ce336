from snowstream.messages.message cimport Message
from snowstream.messages.walker cimport Leaf

cdef int add_bins(Message message, double number) except -1
cdef int add_vector(Message message, const Leaf* leaves, size_t count) except -1
