from snowstream.learner.arrays cimport Counts


cdef class Runs:
    cdef size_t label_count
    # For each label:
    cdef double* usual  # its decayed count, up to the last change of label;
    cdef double* streaks  # its lessons since that change, so 0 for all labels but one;
    cdef double* recent  # its count among the last lessons, decayed;
    cdef double* lengths  # how many of its last lessons were in a run.
    cdef double* aftermath  # One number: for how many more lessons a long run still shows.
    cdef double* longest  # One number: the longest run of late labels, decayed.
    cdef Counts _usual, _streaks, _recent, _lengths, _aftermath, _longest

    cdef int fit_labels(self, size_t label_count) except -1
    cdef double observe(self, size_t label, bint is_late) noexcept nogil
    cdef bint is_long(self, size_t label) noexcept nogil
    cdef double pace(self) noexcept nogil
