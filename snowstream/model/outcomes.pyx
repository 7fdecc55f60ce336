"""A model's latest outcomes, in a ring, so that one more makes no object."""

from collections import namedtuple

Outcome = namedtuple("Outcome", ["identity", "actual", "predicted", "confidence", "time"])

# Two models are compared on the outcomes that both remember. This many tell apart accuracies
# a few tenths of a point from each other, and cost 4 MB.
cdef Py_ssize_t MAX_RECENT_OUTCOMES = 100_000


cdef struct Numbers:
    int64_t identity
    double confidence
    int64_t time


cdef class RecentOutcomes:
    def __init__(self):
        self.numbers, self.actual, self.predicted = Array(), [], []

    cdef int add(
        self, int64_t identity, str actual, str predicted, double confidence, int64_t time
    ) except -1:
        cdef Py_ssize_t place = self.next_place
        if place == len(self.actual):
            self.numbers.fit((place + 1) * sizeof(Numbers))
            self.actual.append(None)
            self.predicted.append(None)
        (<Numbers*>self.numbers.data)[place] = Numbers(identity, confidence, time)
        self.actual[place], self.predicted[place] = actual, predicted
        self.next_place = place + 1 if place + 1 < MAX_RECENT_OUTCOMES else 0
        return 0

    def rename(self, dict names):
        self.actual = [names.get(label, label) for label in self.actual]
        self.predicted = [names.get(label, label) for label in self.predicted]

    def in_order(self):
        cdef Numbers* numbers = <Numbers*>self.numbers.data
        outcomes = []
        for place, (actual, predicted) in enumerate(zip(self.actual, self.predicted)):
            of = numbers[<Py_ssize_t>place]
            outcomes.append(Outcome(of.identity, actual, predicted, of.confidence, of.time))
        return outcomes[self.next_place :] + outcomes[: self.next_place]
