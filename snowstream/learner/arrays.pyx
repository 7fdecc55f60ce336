"""Blocks of memory that grow, keep their contents, and are zero where they are new."""

from libc.stdlib cimport free, realloc
from libc.string cimport memcpy, memset

# Far above what any stream counts to, and safe to turn into a float.
cdef double MAX_COUNT = 1e24
# Far above the square of any label.
cdef double MAX_REAL = 1e200


cdef class Array:
    """A block of memory that it owns."""

    def __dealloc__(self):
        free(self.data)

    cdef void* _grow(self, size_t size) except NULL nogil:
        cdef void* data
        if size >= self.allocated:
            data = realloc(self.data, size + size // 2 + 1)
            if not data:
                with gil:
                    raise MemoryError
            self.data = data
            self.allocated = size + size // 2 + 1
        if size > self.size:
            memset(<char*>self.data + self.size, 0, size - self.size)
            self.size = size
        return self.data

    def dump(self):
        return (<char*>self.data)[:self.size] if self.size else b""

    def load(self, const unsigned char[::1] stored not None):
        """Takes what `dump` gave for an array of the same size."""
        if <size_t>stored.shape[0] != self.size:
            raise ValueError("an array has the wrong length")
        if self.size:
            memcpy(self.data, &stored[0], self.size)
        if not self.is_in_range():
            raise ValueError("a number is out of range")

    def is_in_range(self):
        return True


cdef class Floats(Array):
    """Floats that stay between two bounds, which loading checks."""

    def __init__(self, float lowest, float highest):
        self.lowest = lowest
        self.highest = highest

    cdef float* hold(self, size_t count) except NULL nogil:
        return <float*>self.fit(count * sizeof(float))

    def is_in_range(self):
        cdef size_t i
        for i in range(self.size // sizeof(float)):
            if not self.lowest <= (<float*>self.data)[i] <= self.highest:
                return False
        return True


cdef class Counts(Array):
    """Doubles that are never negative. They count exactly up to 2^53."""

    cdef double* hold(self, size_t count) except NULL nogil:
        return <double*>self.fit(count * sizeof(double))

    def is_in_range(self):
        cdef size_t i
        for i in range(self.size // sizeof(double)):
            if not 0 <= (<double*>self.data)[i] <= MAX_COUNT:
                return False
        return True


cdef class Reals(Array):
    """Finite doubles of either sign."""

    cdef double* hold(self, size_t count) except NULL:
        return <double*>self.fit(count * sizeof(double))

    def is_in_range(self):
        cdef size_t i
        for i in range(self.size // sizeof(double)):
            if not -MAX_REAL <= (<double*>self.data)[i] <= MAX_REAL:
                return False
        return True
