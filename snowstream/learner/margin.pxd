from snowstream.learner.activity cimport Links
from snowstream.learner.voter cimport Learner


cdef class MarginLearner(Learner):
    cdef size_t rivals
    cdef float regularization

    cdef float separate(self, Links* rival, float loss, float slack) noexcept nogil


cdef class Arow(MarginLearner):
    cdef size_t variance_word

    cdef void loosen(self, Links* links) noexcept nogil
    cdef float uncertainty(self, Links* links) noexcept nogil
    cdef void step(self, Links* links, float size, float shrink) noexcept nogil
