"""Predict, score, learn: the steps that the fold and `snowstream.Network` both take."""

cimport cython


@cython.final
cdef class Head:
    """One target's network and its scores.

    A caller predicts with `core`, and has the guess counted. Once it has a label that passes
    `check_label`, it has the guess scored and then the example learned.
    """

    def __init__(self, Core core not None):
        self.core = core
        self.scoreboard = Scoreboard(core.learner_names)
        self.is_learning = True

    cdef str label_of(self, Guess guess):
        return self.core.labels[guess.best] if guess.best >= 0 else None

    cdef bint is_withheld(self, Guess guess) noexcept:
        return guess.confidence < self.min_confidence

    cdef void count(self, Guess guess) noexcept:
        self.scoreboard.count_prediction(guess.confidence, self.is_withheld(guess))

    cdef int check_label(self, str label) except -1:
        """Raises Rejected if `learn` would. It changes nothing."""
        return self.core.check_label(label) if self.is_learning else 0

    cdef int score(self, Guess guess, str label, int64_t time) except -1:
        cdef Py_ssize_t truth = self.core.find_label(label)
        self.scoreboard.score(label, self.label_of(guess), guess.confidence, time)
        self.scoreboard.score_learners(guess.picks, len(self.core.learner_names), truth)
        return 0

    cdef int learn(self, Example example, str label) except -1:
        if self.is_learning:
            self.core.learn(example, label)
            self.scoreboard.learned += 1
        return 0
