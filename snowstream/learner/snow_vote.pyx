# cython: cdivision=True
"""`vote: snow`: each label's cloud sums its nodes' outputs, weighed by their cloud confidences."""

from libc.string cimport memset

from snowstream.learner.arithmetic cimport ABSENT, double_exp
from snowstream.learner.arrays cimport Array
from snowstream.learner.vote cimport Prediction, Vote, beats
from snowstream.learner.voter cimport Voter, Voters


cdef class SnowVote(Vote):
    """SNoW's own vote. It learns nothing, and its confidence is not calibrated."""

    cdef Array _memory

    def __init__(self, labels):
        super().__init__(labels)
        self._memory = Array()

    cdef int decide(self, Voters voters, Prediction prediction) except -1 nogil:
        cdef size_t k, count = self.labels.count
        cdef size_t size = 3 * count * sizeof(double)
        cdef double* outputs = <double*>memset(self._memory.fit(size), 0, size)
        cdef double* activations = outputs + count
        cdef double* confidences = activations + count
        cdef double top = 0
        for k in range(voters.count):
            add_outputs(<Voter>voters.each[k], outputs, activations, confidences)
        for k in range(count):
            if confidences[k]:
                outputs[k] /= confidences[k]
                top = max(top, outputs[k])
        prediction.total = 0
        for k in range(count):
            prediction.shares[k], prediction.tiebreaks[k] = 0, ABSENT
            if confidences[k]:
                prediction.shares[k] = outputs[k] / top if top else 1
                prediction.tiebreaks[k] = activations[k] / confidences[k]
                prediction.total += prediction.shares[k]
                if prediction.best < 0 or beats(prediction, k, prediction.best):
                    prediction.best = k
        if prediction.best >= 0:
            prediction.confidence = prediction.shares[prediction.best] / prediction.total
        return 0


cdef void add_outputs(
    Voter voter, double* outputs, double* activations, double* confidences
) noexcept nogil:
    """A node's output is its sigmoid. Without a threshold, it is its posterior over the labels."""
    cdef size_t k
    cdef double output, confidence, top = ABSENT, total = 0
    if not voter.has_threshold:
        for k in range(voter.label_count):
            top = max(top, <double>voter.scores[k])
        for k in range(voter.label_count):
            total += double_exp(voter.scores[k] - top)
    for k in range(voter.label_count):
        if voter.scores[k] <= ABSENT:
            continue
        if voter.has_threshold:
            output = 1 / (1 + double_exp(<double>voter.threshold - voter.scores[k]))
        else:
            output = double_exp(voter.scores[k] - top) / total
        confidence = voter.confidence(k)
        outputs[k] += confidence * output
        activations[k] += confidence * voter.scores[k]
        confidences[k] += confidence
