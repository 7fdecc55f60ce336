from libc.stdint cimport int64_t


cdef class Merge:
    cdef list runs
    cdef int64_t latest_plausible
    cdef int64_t[:] taken, times, head_times
    cdef Py_ssize_t run
    cdef object record
    cdef int64_t time

    cdef bint advance(self) except -1
    cdef int look_ahead(self, Py_ssize_t run) except -1
