from libc.stdint cimport uint64_t

from snowstream.api.leaks cimport LeakWatch
from snowstream.learner.vote cimport Prediction
from snowstream.messages.message cimport Message
from snowstream.model.class_head cimport ClassHead


cdef class Calls:
    cdef readonly object _fold
    # Reading fields runs Python code, during which another thread could move the same buffers.
    cdef readonly object _lock
    cdef ClassHead head
    cdef object read_fields
    cdef dict label_texts, label_map
    cdef Prediction prediction
    cdef uint64_t predicted_revision
    cdef LeakWatch leaks

    cdef int hold(self, fold, rule) except -1
    cdef str answer(self, Message message)
    cdef dict probabilities(self, Message message)
    cdef int learn(self, Message message, str label, double weight) except -1
    cdef int warn_of_leaks(self, Py_ssize_t evidence, object target_name) except -1
    cdef Prediction predict(self, Message message)
    cdef str text_of(self, label)
