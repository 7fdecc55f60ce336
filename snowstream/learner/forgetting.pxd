from snowstream.learner.table cimport Table

cdef int tidy(Table table) except -1
