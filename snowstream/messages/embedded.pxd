from snowstream.messages.tape cimport Node, Tape

cdef bint unfold(Tape tape, Node* string) except -1
