from snowstream.learner.activity cimport Activity
from snowstream.learner.example cimport Example
from snowstream.learner.table cimport Table


cdef class Quantities(Activity):
    cdef Table scales

    cdef int look_up(self, Example example) except -1
    cdef int link(self) except -1
    cdef int update_scales(self, Example example) except -1
    cdef list names(self, Example example)
