cdef class Array:
    cdef void* data
    cdef size_t size  # In bytes.
    cdef size_t allocated

    cdef void* fit(self, size_t size) except NULL nogil


cdef class Floats(Array):
    cdef float lowest
    cdef float highest

    cdef float* hold(self, size_t count) except NULL nogil


cdef class Counts(Array):
    cdef double* hold(self, size_t count) except NULL nogil
