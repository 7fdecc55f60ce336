"""Predict, score, learn: the steps that the fold and `snowstream.Network` both take."""

cimport cython

from snowstream.learner.table cimport NO_LABEL


@cython.final
cdef class Head:
    """One target's network and its scores.

    A caller has an example predicted, and the guess counted. Once it has a label that passes
    `check_label`, it has the guess scored and then the example learned.
    """

    def __init__(self, Core core not None):
        self.core = core
        self.scoreboard = Scoreboard(core.learner_names)
        self.is_learning = True

    cdef Prediction predict(self, Example example, Guess* guess):
        """Fills the guess. The prediction is valid until the next."""
        cdef Prediction prediction = self.core.predict(example)
        prediction.summarise(guess)
        return prediction

    cdef str label_of(self, const Guess* guess):
        return None if guess.labels[0] == NO_LABEL else self.core.labels[guess.labels[0]]

    cdef bint is_withheld(self, const Guess* guess) noexcept:
        return guess.confidence < self.min_confidence

    cdef void count(self, const Guess* guess) noexcept:
        self.scoreboard.count_prediction(guess.confidence, self.is_withheld(guess))

    cdef int check_label(self, str label) except -1:
        """Raises Rejected if `learn` would. It changes nothing."""
        return self.core.check_label(label) if self.is_learning else 0

    cdef int score(self, const Guess* guess, str label, int64_t time) except -1:
        cdef Py_ssize_t truth = self.core.find_label(label)
        self.scoreboard.score(label, self.label_of(guess), guess.confidence, time)
        self.scoreboard.score_learners(guess.picks, len(self.core.learner_names), truth)
        return 0

    cdef int learn(self, Example example, str label, double weight, const Guess* served) except -1:
        """`served` is the example's guess if its label is late, and else NULL."""
        if self.is_learning:
            self.core.teach(example, label, weight, served)
            self.scoreboard.learned += 1
        return 0
