"""A model's latest outcomes, in a ring, so that one more makes no object."""

from collections import namedtuple

from snowstream.learner.vote cimport GUESSED_LABELS

from snowstream.messages.targets import mapped

Outcome = namedtuple(
    "Outcome",
    ["identity", "actual", "predicted", "confidence", "time", "runners_up", "probabilities"],
    defaults=[(), ()],
)

# Two models are compared on the outcomes that both remember. This many tell apart accuracies
# a few tenths of a point from each other, and cost 8 MB.
cdef Py_ssize_t MAX_RECENT_OUTCOMES = 100_000


cdef struct Numbers:
    int64_t identity
    double confidence
    int64_t time
    float probabilities[GUESSED_LABELS]


cdef class RecentOutcomes:
    """The last scored examples: each one's label, and the likeliest labels of its guess."""

    def __init__(self):
        self.numbers, self.actual, self.guessed = Array(), [], []

    cdef int add(
        self, int64_t identity, actual, list labels, const double* probabilities, int64_t time
    ) except -1:
        cdef Py_ssize_t rank, place = self.next_place
        if place == len(self.actual):
            self.numbers.fit((place + 1) * sizeof(Numbers))
            self.actual.append(None)
            self.guessed.extend(labels)
        cdef Numbers* numbers = <Numbers*>self.numbers.data + place
        numbers.identity, numbers.confidence, numbers.time = identity, probabilities[0], time
        self.actual[place] = actual
        for rank in range(GUESSED_LABELS):
            self.guessed[place * GUESSED_LABELS + rank] = labels[rank]
            numbers.probabilities[rank] = probabilities[rank]
        self.next_place = place + 1 if place + 1 < MAX_RECENT_OUTCOMES else 0
        return 0

    cdef int add_answer(self, int64_t identity, actual, tuple answer, int64_t time) except -1:
        """The answer is the tags that were chosen, or a number with its interval's ends."""
        cdef double[GUESSED_LABELS] none = [0, 0, 0, 0]
        return self.add(identity, actual, [answer, None, None, None], none, time)

    def restore(self, outcomes):
        cdef double[GUESSED_LABELS] values
        cdef Py_ssize_t rank
        for identity, actual, predicted, confidence, time, runners_up, probabilities in outcomes:
            labels, values[0] = [predicted], confidence
            for rank in range(GUESSED_LABELS - 1):
                labels.append(runners_up[rank] if rank < len(runners_up) else None)
                values[rank + 1] = probabilities[rank] if rank < len(runners_up) else 0
            self.add(identity, actual, labels, values, time)

    def rename(self, dict names):
        self.actual = [mapped(label, names) for label in self.actual]
        self.guessed = [mapped(label, names) for label in self.guessed]

    def in_order(self):
        outcomes = [self.outcome_at(place) for place in range(len(self.actual))]
        return outcomes[self.next_place :] + outcomes[: self.next_place]

    cdef object outcome_at(self, Py_ssize_t place):
        cdef Numbers* of = <Numbers*>self.numbers.data + place
        cdef Py_ssize_t rank, first = place * GUESSED_LABELS
        cdef list runners_up = [], probabilities = []
        for rank in range(1, GUESSED_LABELS):
            if self.guessed[first + rank] is not None:
                runners_up.append(self.guessed[first + rank])
                probabilities.append(of.probabilities[rank])
        return Outcome(
            of.identity, self.actual[place], self.guessed[first], of.confidence, of.time,
            tuple(runners_up), tuple(probabilities),
        )
