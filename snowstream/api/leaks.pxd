cimport cython

from snowstream.learner.example cimport Example


@cython.final
cdef class LeakWatch:
    cdef dict suspects, paths, label_counts, distinct_label_counts
    cdef set examples_seen
    cdef bint has_begun, copies_only

    cdef bint is_watching(self) noexcept
    cdef int add(self, Example example, str label) except -1
    cdef list take_cautions(self, Py_ssize_t evidence, object target_name)
    cdef int _begin(self, Example example) except -1
