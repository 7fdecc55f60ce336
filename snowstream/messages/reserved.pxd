from snowstream.messages.message cimport Message
from snowstream.messages.tape cimport Node

cdef int set_id(Message message, const Node* node) except -1
cdef int set_weight(Message message, const Node* node) except -1
cdef str read_class(const Node* node, dict label_map)
cdef tuple read_tags(const Node* node, dict label_map)
cdef object read_number(const Node* node, dict label_map)
cdef list read_candidates(const Node* node, dict label_map)
