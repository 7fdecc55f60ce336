from libc.stdint cimport int64_t, uint16_t

from snowstream.learner.vote cimport MAX_SEATS
from snowstream.model.outcomes cimport RecentOutcomes
from snowstream.model.rankings cimport Rankings


cdef enum:
    BINS = 100


cdef struct Bins:
    int64_t learner_scored[MAX_SEATS]
    int64_t learner_mistakes[MAX_SEATS]
    int64_t predicted_by_bin[BINS]
    int64_t scored_by_bin[BINS]
    int64_t right_by_bin[BINS]
    double predicted_confidence_by_bin[BINS]
    double confidence_by_bin[BINS]


cdef class Scoreboard:
    cdef readonly int64_t examples, learned, scored, mistakes, abstentions
    cdef readonly double confidence_sum
    cdef readonly object events, rejected, late_labels
    cdef readonly RecentOutcomes recent
    cdef readonly Rankings rankings
    cdef readonly dict confusions
    cdef dict right_by_label, predictions
    cdef list learner_names, milestones
    cdef int64_t stride, last_time
    cdef Bins bins

    cdef int count_prediction(self, str answer, double confidence, bint is_withheld) except -1
    cdef void score_learners(self, const uint16_t* picks, size_t count, Py_ssize_t truth) noexcept
    cpdef int score(self, str actual, str predicted, double confidence, int64_t time) except -1
    cdef int pass_time(self, int64_t time) except -1
    cdef tuple milestone(self)


cdef inline int bin_of(double confidence) noexcept:
    return <int>(confidence * BINS) if 0 <= confidence < 1 else BINS - 1


cdef inline int add_count(dict counts, object key, object count) except -1:
    counts[key] = counts.get(key, 0) + count
    return 0


cdef int rename_counts(dict counts, dict names) except -1
