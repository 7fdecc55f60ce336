from snowstream.learner.example cimport Example, Feature
from snowstream.learner.features cimport Features


cdef list active_names(Features features, Example example)
cdef list closed_parts(Features features, Example example)
cdef list number_paths(Example example)
cdef str path_of(Example example, size_t field)
cdef str token_of(Example example, const Feature* feature)
