from snowstream.messages.message cimport Message
from snowstream.messages.tape cimport Span

cdef int add_words(Message message, Span text) except -1
cdef int add_folded_whole(Message message, Span text) except -1
