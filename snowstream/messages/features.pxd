from snowstream.messages.message cimport Message
from snowstream.messages.walker cimport Leaves

cdef int add_strengths(Message message, Leaves* strengths) except -1
cdef int add_fields(Message message, Leaves* fields) except -1
