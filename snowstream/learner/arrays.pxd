cimport cython


cdef class Array:
    cdef void* data
    cdef size_t size  # In bytes.
    cdef size_t allocated

    cdef void* _grow(self, size_t size) except NULL nogil

    @cython.final
    cdef inline void* fit(self, size_t size) except NULL nogil:
        """Grows to at least that many bytes. Earlier pointers are then stale."""
        return self.data if size <= self.size and self.data else self._grow(size)


cdef class Floats(Array):
    cdef float lowest
    cdef float highest

    cdef float* hold(self, size_t count) except NULL nogil


cdef class Counts(Array):
    cdef double* hold(self, size_t count) except NULL nogil


cdef class Reals(Array):
    cdef double* hold(self, size_t count) except NULL
