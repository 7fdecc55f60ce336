from snowstream.learner.table cimport Table

cdef int enforce_limit(Table table) except -1 nogil
