from libc.stdint cimport int64_t

cdef enum:
    BINS = 100


cdef class Scoreboard:
    cdef readonly int64_t examples, learned, scored, mistakes, abstentions
    cdef readonly double confidence_sum
    cdef readonly object events, rejected, late_labels, recent
    cdef readonly dict confusions
    cdef dict right_by_label
    cdef list learner_names, milestones
    cdef int64_t stride, last_time
    cdef int64_t[:] learner_scored, learner_mistakes, predicted_by_bin, scored_by_bin, right_by_bin
    cdef double[:] predicted_confidence_by_bin, confidence_by_bin

    cdef void count_prediction(self, double confidence, bint is_withheld) noexcept
    cdef void score_learner(self, Py_ssize_t learner, bint is_right) noexcept
    cpdef int score(self, str actual, str predicted, double confidence, int64_t time) except -1
    cdef int pass_milestone(self) except -1
