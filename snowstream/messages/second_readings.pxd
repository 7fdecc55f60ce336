from snowstream.messages.message cimport Message
from snowstream.messages.walker cimport Leaves

cdef int add_second_readings(Message message, const Leaves* fields) except -1
