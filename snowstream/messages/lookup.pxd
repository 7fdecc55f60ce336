from snowstream.messages.tape cimport Node

cdef object plain_value(const Node* node)
cdef object value_at(const Node* root, bytes path)
