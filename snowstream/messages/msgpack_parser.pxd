from snowstream.messages.tape cimport Tape

cdef int parse_msgpack(Tape tape) except -1
