from snowstream.api.leaks cimport LeakWatch
from snowstream.messages.message cimport Message
from snowstream.model.head cimport Head


cdef class TargetCalls:
    cdef Head head
    cdef dict label_map
    cdef LeakWatch leaks

    cpdef object truth_of(self, y)
    cdef bint has_room_for(self, list truths) except -1
    cdef int learn(self, Message message, truth, double weight) except -1
    cdef object answer(self)
    cdef object probabilities(self)
    cdef object interval(self)
    cdef dict explanation(self, reader, count)


cdef TargetCalls calls_for(Head head, dict label_map)
