from snowstream.messages.tape cimport Tape

cdef int parse_json(Tape tape, size_t start) except -1
