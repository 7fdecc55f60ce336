from cpython.object cimport PyObject
from cpython.mem cimport PyMem_Realloc
from libc.stdint cimport uint64_t

from snowstream.learner.arithmetic cimport prefetch

cdef enum:
    # Of a longer message, the CPU foresees the rest.
    PREFETCHED_BYTES = 512


cdef inline int reserve(void* items, size_t* capacity, size_t count, size_t item_size) except -1:
    """Makes room for `count` items in the array whose pointer lies at `items`."""
    if count <= capacity[0]:
        return 0
    count = max(count, 2 * capacity[0])
    cdef void* grown = PyMem_Realloc((<void**>items)[0], count * item_size)
    if grown == NULL:
        raise MemoryError
    (<void**>items)[0] = grown
    capacity[0] = count
    return 0


cdef inline void prefetch_content(PyObject* value) noexcept:
    cdef int line
    for line in range(PREFETCHED_BYTES // 64):
        prefetch(<char*>value + 64 * line)


cdef inline void write_tagged(char* out, int tag, uint64_t value, int width) noexcept nogil:
    """MessagePack's byte for a type, and then `width` bytes of the value, the highest first."""
    cdef int i
    out[0] = <char>tag
    for i in range(width):
        out[width - i] = <char>(value >> 8 * i)
