from libc.stdint cimport uint32_t

from snowstream.learner.activity cimport Links
from snowstream.learner.voter cimport Learner


cdef enum Policy:
    ONE_VS_ALL
    MULTICLASS
    CONSERVATIVE


cdef class ThresholdLearner(Learner):
    cdef Policy policy
    cdef float initial_weight
    cdef uint32_t eligibility
    cdef float promote_below, demote_from
    cdef bint has_full_links, is_relative, normalizes
    cdef size_t updates_word  # 0 if updates are not counted.
    cdef float lowest, highest  # Of a weight.
    cdef bint _counts_mistakes, _has_updated

    cdef float storable(self, double weight) noexcept nogil
    cdef void adjust(self, Links* links, bint is_promotion, float activation) noexcept nogil
    cdef void update(self, size_t label, bint is_promotion) noexcept nogil
    cdef float link(self, Links* links, float activation) noexcept nogil
    cdef float activation(self, Links* links) noexcept nogil
    cdef int count_everywhere(self, uint32_t times) except -1 nogil
    cdef void follow_policy(self, size_t truth, bint has_node) noexcept nogil
    cdef void compare_with_threshold(self, size_t truth) noexcept nogil
    cdef void compare_with_rival(self, size_t truth, size_t rival) noexcept nogil
