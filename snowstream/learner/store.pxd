cdef class Ring:
    cdef list slots
    cdef size_t oldest, count, size

    cdef int add(self, bytes record, size_t quota) except -1
    cdef int trim(self, size_t count, size_t size) except -1
    cdef bytes at(self, size_t place)


cdef class Store:
    cdef list rings  # One for each label.
    cdef size_t quota  # Each ring's bytes.

    cdef int fit_labels(self, size_t label_count) except -1
    cdef int add(self, size_t label, bytes record) except -1
    cdef Ring ring(self, size_t label)
