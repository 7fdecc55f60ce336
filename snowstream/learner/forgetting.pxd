from snowstream.learner.table cimport Table

cdef int tidy(Table table, size_t max_links) except -1
