"""Predict, score, learn: the steps that the fold and `snowstream.Network` both take."""

cimport cython
from libc.string cimport memcmp

from collections import Counter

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
        self.rule, self.answered, self.answered_right = DecisionRule(), Counter(), Counter()
        self.guessed_labels = [None] * GUESSED_LABELS

    cdef Prediction predict(self, Example example, Guess* guess):
        """Fills the guess. The prediction is valid until the next."""
        cdef Prediction prediction = self.core.predict(example)
        if self.core.labels_learned < 2:  # With one label, every example would have it for sure.
            prediction = self.nothing
        prediction.summarise(guess)
        return prediction

    cdef str label_of(self, const Guess* guess):
        return None if guess.labels[0] == NO_LABEL else self.core.labels[guess.labels[0]]

    cdef str answer(self, const Guess* guess):
        """What is given out for the latest prediction, whose guess this must be."""
        if guess.labels[0] == NO_LABEL:
            return None
        cdef Py_ssize_t label = self.rule.decide(self.core._prediction, self.core.labels).label
        return None if label < 0 else self.core.labels[label]

    cdef int count(self, const Guess* guess) except -1:
        """The guess must be that of the latest prediction."""
        self.counted, self.counted_answer = guess[0], self.answer(guess)
        cdef bint is_withheld = self.counted_answer is None and guess.labels[0] != NO_LABEL
        return self.scoreboard.count_prediction(self.counted_answer, guess.confidence, is_withheld)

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
        cdef size_t rank, index
        for rank in range(GUESSED_LABELS):
            index = guess.labels[rank]
            self.guessed_labels[rank] = None if index == NO_LABEL else self.core.labels[index]
            self.guessed_probabilities[rank] = guess.probabilities[rank]
        self.guessed_probabilities[0] = guess.confidence  # The same, but finer near 1.
        if guess.labels[0] != NO_LABEL:  # Where nothing was predicted, nothing was ranked.
            self.scoreboard.rankings.add(label, self.guessed_labels, self.guessed_probabilities)
        return self.score_answer(guess, label) if self.rule.thresholds else 0

    cdef int score_answer(self, const Guess* guess, str label) except -1:
        cdef str answer = self.counted_answer
        cdef Py_ssize_t index
        if memcmp(guess, &self.counted, sizeof(Guess) - sizeof(guess.picks)):  # The label is late.
            index = self.rule.decide_guess(guess, self.core.labels).label
            answer = None if index < 0 else self.core.labels[index]
        if answer in self.rule.thresholds:
            self.answered[answer] += 1
            self.answered_right[answer] += answer == label
        return 0

    cdef int remember(self, int64_t identity, str label, int64_t time) except -1:
        """Keeps the outcome of the guess that was just scored, so that models can be compared."""
        return self.scoreboard.recent.add(
            identity, label, self.guessed_labels, self.guessed_probabilities, time
        )

    cdef int learn(self, Example example, str label, double weight, const Guess* served) except -1:
        """`served` is the example's guess if its label is late, and else NULL."""
        if self.is_learning and weight > 0:
            self.core.teach(example, label, weight, served)
            self.scoreboard.learned += 1
        return 0
