cimport cython
from libc.stdint cimport uint64_t


@cython.final
cdef class Credit:
    cdef double weight
    cdef bint is_in_forest
    cdef dict by_feature  # By the feature's key.

    cdef inline int add(self, uint64_t key, double value) except -1:
        self.weight += value
        self.by_feature[key] = value + <double>self.by_feature.get(key, 0.0)
        return 0


cdef Credit credit_for(dict credits, str path, str token)
