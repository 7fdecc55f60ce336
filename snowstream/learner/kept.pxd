from snowstream.learner.arrays cimport Array
from snowstream.learner.example cimport Example
from snowstream.learner.table cimport Table


cdef class KeptExample(Example):
    cdef double weight
    cdef Array _memory

    cdef int unpack(self, const char* record, Table links) except -1 nogil


cdef size_t packed_size(Example example) noexcept nogil
cdef void pack(Example example, double weight, char* record) noexcept nogil
cdef int check_record(bytes record, size_t label_count) except -1
cdef bytes with_candidates_moved(bytes record, list places)
