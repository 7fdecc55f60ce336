from snowstream.learner.arrays cimport Array
from snowstream.learner.example cimport Example
from snowstream.learner.labels cimport Labels
from snowstream.learner.table cimport Table


cdef class KeptExample(Example):
    cdef double weight
    cdef Array _memory

    cdef int unpack(self, bytes record, Labels labels, Table links) except -1


cdef bytes pack(Example example, double weight, Labels labels)
cdef int check_record(bytes record, size_t label_count) except -1
cdef bytes with_candidates_moved(bytes record, list places)
