from snowstream.messages.tape cimport Node

cdef const char* parse_number(const char* text, Node* node) except? NULL
