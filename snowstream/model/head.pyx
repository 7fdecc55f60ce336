"""Predict, score, learn: the steps that the fold and `snowstream.Network` both take."""

cimport cython

from snowstream.learner.table cimport NO_LABEL

from snowstream.errors import Rejected


@cython.final
cdef class Head:
    """One target's network and its scores.

    A caller has an example predicted, and the guess counted. Once it has a label that passes
    `admit`, it has the guess scored and then the example learned.
    """

    def __init__(self, Core core not None):
        self.core = core
        self.scoreboard = Scoreboard(core.learner_names)
        self.nothing = Prediction(len(core.learner_names))
        self.nothing._clear(core.cloud.labels)
        self.is_learning = True

    cdef Prediction predict(self, Example example, Guess* guess):
        """Fills the guess. The prediction is valid until the next."""
        cdef Prediction prediction = self.core.predict(example)
        if self.core.labels_learned < 2:  # With one label, every example would have it for sure.
            prediction = self.nothing
        prediction.summarise(guess)
        return prediction

    cdef str label_of(self, const Guess* guess):
        return None if guess.labels[0] == NO_LABEL else self.core.labels[guess.labels[0]]

    cdef bint is_withheld(self, const Guess* guess) noexcept:
        return guess.confidence < self.min_confidence

    cdef void count(self, const Guess* guess) noexcept:
        self.scoreboard.count_prediction(guess.confidence, self.is_withheld(guess))

    cdef list admit(self, str label):
        """Raises Rejected if the label cannot be learned, and then changes nothing.

        If stale labels had to make room for it, this returns each old label's new index, or -1.
        """
        if not self.is_learning:
            return None
        try:
            self.core.check_label(label)
        except Rejected:
            stale = self.core.stale_labels()
            if not stale or len(self.core.labels) - len(stale) >= self.core.settings.max_labels:
                raise
            return self.relabel(dict.fromkeys(stale))
        return None

    def relabel(self, dict mapping):
        self.scoreboard.relabel(mapping)
        return self.core.relabel(mapping)

    cdef int score(self, const Guess* guess, str label, int64_t time) except -1:
        cdef Py_ssize_t truth = self.core.find_label(label)
        self.scoreboard.score(label, self.label_of(guess), guess.confidence, time)
        self.scoreboard.score_learners(guess.picks, len(self.core.learner_names), truth)
        return 0

    cdef int learn(self, Example example, str label, double weight, const Guess* served) except -1:
        """`served` is the example's guess if its label is late, and else NULL."""
        if self.is_learning and weight > 0:
            self.core.teach(example, label, weight, served)
            self.scoreboard.learned += 1
        return 0
