# cython: cdivision=True
"""The vote for a number: a weighted mean of several predictions, called voices."""

from libc.math cimport sqrt

from snowstream.learner.arithmetic cimport double_exp
from snowstream.learner.scales cimport clamp

cdef double FIRST_RATE = 1.5
cdef double MIN_RATE = 0.012
# No voice falls further than this behind the best, in logs. There it weighs 0, and can come back.
cdef double MAX_LAG = 8
cdef double LEAST_WEIGHT = double_exp(-MAX_LAG)
cdef double MAX_STEP = 1
# An error counts as at most this many usual ones, unless a voice with a say lay as far out.
cdef double MAX_ERROR = 10
cdef double ERROR_SPAN = 100


cdef class Blend:
    """Its weights follow the exponentiated gradient of the absolute error."""

    def __init__(self, size_t count):
        assert 0 < count <= MAX_VOICES
        self.count, self.stored = count, Reals()
        self.logits = self.stored.hold(count + 2)
        self.error, self.lessons = self.logits + count, self.logits + count + 1
        self.refresh()

    cdef void refresh(self) noexcept:
        """Works out the weights from the logits."""
        cdef size_t i
        cdef double total = 0, best = self.logits[0]
        for i in range(self.count):
            best = max(best, self.logits[i])
        for i in range(self.count):
            self.logits[i] = max(self.logits[i] - best, -MAX_LAG)
            self.weights[i] = double_exp(self.logits[i]) - LEAST_WEIGHT
            total += self.weights[i]
        for i in range(self.count):
            self.weights[i] /= total

    cdef double mix(self, const double* voices) noexcept:
        cdef size_t i
        cdef double total = 0
        for i in range(1, self.count):
            total += self.weights[i] * (voices[i] - voices[0])
        return voices[0] + total

    cdef void learn(self, const double* voices, double truth, double pace) noexcept:
        cdef size_t i
        cdef double mean = self.mix(voices), error = abs(truth - mean)
        if not error:
            return
        cdef double spread = 0
        for i in range(self.count):
            if self.weights[i] > 0:
                spread = max(spread, abs(voices[i] - mean))
        self.lessons[0] += 1
        if self.error[0] > 0:
            error = min(error, max(MAX_ERROR * self.error[0], spread))
        cdef double lessons = max(self.lessons[0], 1.0)
        self.error[0] += (error - self.error[0]) / min(lessons, ERROR_SPAN)
        cdef double rate = pace * max(MIN_RATE, FIRST_RATE / sqrt(lessons))
        if truth < mean:
            rate = -rate
        for i in range(self.count):
            self.logits[i] += clamp(rate * (voices[i] - mean) / self.error[0], 0, MAX_STEP)
        self.refresh()
