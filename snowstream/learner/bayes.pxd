from snowstream.learner.voter cimport Learner


cdef class NaiveBayes(Learner):
    cdef void refresh(self, size_t cell) noexcept
