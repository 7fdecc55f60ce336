from libc.stdint cimport uint64_t

from snowstream.learner.table cimport Table

cdef int enforce_limit(Table table, uint64_t learned) except -1 nogil
