from libc.stdint cimport int64_t


cdef struct Cursor:
    Py_ssize_t taken
    int64_t time  # Of the last record taken.
    int64_t next_time


cdef class Merge:
    cdef list runs
    cdef Cursor* cursors
    cdef int64_t latest_plausible
    cdef Py_ssize_t run
    cdef object record
    cdef int64_t time

    cdef bint advance(self) except -1
    cdef int look_ahead(self, Py_ssize_t run) except -1
