cimport cython
from libc.stdint cimport uint32_t

from snowstream.learner.arrays cimport Array
from snowstream.learner.lists cimport item_of


cdef struct Place:
    uint32_t start, size


@cython.final
cdef class Ring:
    cdef char* data
    cdef size_t capacity, end  # Records wrap around, but none is cut in two.
    cdef Array _places
    cdef size_t oldest, count, size

    cdef char* add(self, size_t size, size_t quota) except NULL nogil
    cdef void trim(self, size_t count, size_t size) noexcept nogil
    cdef int move(self, size_t room) except -1 nogil
    cdef Place* place(self, size_t age) noexcept nogil


@cython.final
cdef class Store:
    cdef list rings  # One for each label.
    cdef size_t quota  # Each ring's bytes.

    cdef int fit_labels(self, size_t label_count) except -1
    cdef int restore(self, size_t label, bytes record) except -1
    cdef const char* record(self, size_t label, size_t place) noexcept nogil

    cdef inline char* add(self, size_t label, size_t size) except NULL nogil:
        """Room for a record, which must be within the quota."""
        return (<Ring>item_of(self.rings, label)).add(size, self.quota)

    cdef inline size_t count(self, size_t label) noexcept nogil:
        return (<Ring>item_of(self.rings, label)).count
