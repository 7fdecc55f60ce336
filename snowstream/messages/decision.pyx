# cython: cdivision=True
"""Which label is given out as the prediction. Nothing that a model learns depends on it."""

cimport cython

from snowstream.learner.arithmetic cimport ABSENT
from snowstream.learner.table cimport NO_LABEL
from snowstream.learner.vote cimport GUESSED_LABELS

MAX_NAMED_LABELS = 10


@cython.final
cdef class DecisionRule:
    """Applies `output.thresholds` and `output.min_confidence` to the labels' probabilities.

    Of the labels that meet their thresholds, the one that exceeds it by the largest factor is the
    prediction. If there is none, it is the likeliest label that has no threshold, provided that
    it reaches `min_confidence`. With no prediction, the confidence is the likeliest label's.
    """

    def __init__(self, min_confidence=0, thresholds=None):
        self.min_confidence, self.thresholds = min_confidence, dict(thresholds or {})
        self.lowest_threshold = min(self.thresholds.values(), default=1)
        assert self.lowest_threshold > 0
        self.memory = Array()

    cpdef Decision decide(self, Prediction prediction, list labels) except *:
        cdef double confidence = prediction.confidence
        if not self.thresholds:
            is_withheld = confidence < self.min_confidence
            return Decision(-1 if is_withheld else prediction.best, confidence)
        if prediction.best < 0:
            return Decision(-1, confidence)
        # So many of the likeliest hold one with no threshold. Any other must meet its own.
        cdef size_t label, wanted = len(self.thresholds) + 1, room = wanted + prediction.label_count
        cdef double* probabilities = <double*>self.memory.fit(room * (sizeof(double) + sizeof(int)))
        cdef int* indexes = <int*>(probabilities + room)
        cdef size_t count = prediction.rank(wanted, indexes, probabilities)
        for label in range(prediction.label_count):
            indexes[count] = label
            probabilities[count] = prediction.shares[label] / prediction.total
            if probabilities[count] >= self.lowest_threshold:
                count += prediction.tiebreaks[label] > ABSENT
        return self.choose(indexes, probabilities, count, labels)

    cdef Decision decide_guess(self, const Guess* guess, list labels) except *:
        """As `decide`, but among the few labels that a guess keeps."""
        cdef int[GUESSED_LABELS] indexes
        cdef double[GUESSED_LABELS] probabilities
        cdef size_t place, count = 0
        for place in range(GUESSED_LABELS):
            indexes[count] = guess.labels[place]
            probabilities[count] = guess.probabilities[place] if place else guess.confidence
            count += guess.labels[place] != NO_LABEL
        return self.choose(indexes, probabilities, count, labels)

    cdef Decision choose(
        self, const int* indexes, const double* probabilities, size_t count, list labels
    ) except *:
        """The likeliest labels come first."""
        cdef Decision met = Decision(-1, 0), plain = Decision(-1, 0)
        cdef double factor, largest_factor = 0
        cdef size_t place
        for place in range(count):
            threshold = self.thresholds.get(labels[indexes[place]])
            if threshold is None:
                if plain.label < 0:
                    plain = Decision(indexes[place], probabilities[place])
            elif probabilities[place] >= <double>threshold:
                factor = probabilities[place] / <double>threshold
                if factor > largest_factor:
                    met, largest_factor = Decision(indexes[place], probabilities[place]), factor
        if met.label >= 0:
            return met
        if plain.label >= 0 and plain.confidence >= self.min_confidence:
            return plain
        return Decision(-1, probabilities[0] if count else 0)

    def cautions(self, labels):
        """What to tell the user of a model that knows these labels."""
        unknown = [label for label in self.thresholds if label not in labels]
        if not unknown:
            return []
        from snowstream.messages.display import some  # Not at the top: it loads Rich.

        known = f"It knows {some(labels, MAX_NAMED_LABELS)}." if labels else "It knows none yet."
        return [
            f"output.thresholds names {some(unknown, MAX_NAMED_LABELS)}, which the model does not "
            f"know. {known} A threshold has no effect until its label is learned."
        ]
