from libc.stdint cimport uint64_t

cdef uint64_t hash_id(const char* text, size_t length) except? 0
