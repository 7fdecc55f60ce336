"""The head of `task: class`."""

cimport cython
from libc.stdint cimport int64_t, uint16_t, uint64_t
from libc.string cimport memcmp

from snowstream.learner.example cimport Example
from snowstream.learner.table cimport NO_LABEL
from snowstream.learner.vote cimport MAX_SEATS
from snowstream.messages.encoder cimport Encoder
from snowstream.messages.limits cimport MAX_TOP
from snowstream.model.head cimport write_ranked
from snowstream.model.scoreboard cimport Scoreboard

from snowstream.errors import Rejected
from snowstream.learner.inspection import leading_credits
from snowstream.messages.reasons import find_reasons


@cython.final
cdef class ClassHead(Head):
    """Predicts one label of several, with its probability."""

    def __init__(self, str name, Core core not None):
        super().__init__(name, "class", core, Scoreboard(core.learner_names))
        cdef size_t seat_count = len(core.learner_names)
        self.core, self.answer_keys = core, 3
        self.names, self.indexes = core.labels, core.cloud.labels.indexes
        self.seat_count = seat_count
        self.guess, self.served = &self.latest, &self.waited
        self.guess_size = sizeof(Guess) - sizeof(uint16_t) * (MAX_SEATS - seat_count)
        self.prediction = self.nothing = Prediction(seat_count)
        self.nothing._clear(core.cloud.labels)
        self.guessed_labels = [None] * GUESSED_LABELS

    cdef uint64_t step(self) except? 0:
        return self.core.cloud.learned

    cdef int predict(self, Example example) except -1:
        self.prediction = self.core.predict(example)
        if not self.core.has_opinion():
            self.prediction = self.nothing
        self.prediction.summarise(&self.latest)
        return 0

    cpdef Decision decision(self) except *:
        return self.rule.decide(self.prediction, self.names)

    cpdef object answer(self):
        cdef Py_ssize_t label = self.decision().label
        return None if label < 0 else self.names[label]

    def reasons(self, reader, count):
        """A prediction that is withheld has the reasons of the likeliest label."""
        cdef Py_ssize_t label = self.decision().label
        label = self.prediction.best if label < 0 else label
        credits = leading_credits(self.core, reader.message, label) if label >= 0 else {}
        return find_reasons(credits, reader, count)

    cdef int count(self) except -1:
        self.counted, self.counted_answer = self.latest, self.answer()
        cdef bint is_withheld = self.counted_answer is None and self.latest.labels[0] != NO_LABEL
        return self.scoreboard.count_prediction(
            self.counted_answer, self.latest.confidence, is_withheld
        )

    cdef int write(self, Encoder out, size_t top) except -1:
        cdef Decision decision = self.decision()
        out.key("prediction")
        if decision.label >= 0:
            out.string(self.names[decision.label])
        else:
            out.null()
        out.key("confidence")
        out.probability(decision.confidence)
        cdef int[MAX_TOP] indexes
        cdef double[MAX_TOP] confidences
        cdef size_t place, count = self.prediction.rank(top, indexes, confidences)
        out.key("top")
        out.open_list(count)
        for place in range(count):
            write_ranked(out, self.names[indexes[place]], confidences[place])
        return out.close_list()

    cdef int write_truth(self, Encoder out, truth) except -1:
        return out.string(truth)

    cdef list admit(self, label):
        if not self.is_learning:
            return None
        try:
            self.core.check_label(label)
        except Rejected:
            stale = self.core.stale_labels()
            if not stale or len(self.names) - len(stale) >= self.core.settings.max_labels:
                raise
            return self.relabel(dict.fromkeys(stale))
        return None

    cdef int score(self, const void* kept, label, int64_t time) except -1:
        cdef const Guess* guess = <const Guess*>kept
        cdef Py_ssize_t truth = self.indexes.get(label, -1)
        best = None if guess.labels[0] == NO_LABEL else self.names[guess.labels[0]]
        self.scoreboard.score(label, best, guess.confidence, time)
        self.scoreboard.score_learners(guess.picks, self.seat_count, truth)
        cdef size_t rank, index
        for rank in range(GUESSED_LABELS):
            index = guess.labels[rank]
            self.guessed_labels[rank] = None if index == NO_LABEL else self.names[index]
            self.guessed_probabilities[rank] = guess.probabilities[rank]
        self.guessed_probabilities[0] = guess.confidence  # The same, but finer near 1.
        if guess.labels[0] != NO_LABEL:  # Where nothing was predicted, nothing was ranked.
            self.scoreboard.rankings.add(label, self.guessed_labels, self.guessed_probabilities)
        return self.score_answer(guess, label) if self.rule.thresholds else 0

    cdef int score_answer(self, const Guess* guess, str label) except -1:
        cdef str answer = self.counted_answer
        cdef Py_ssize_t index
        if memcmp(guess, &self.counted, sizeof(Guess) - sizeof(guess.picks)):  # The label is late.
            index = self.rule.decide_guess(guess, self.names).label
            answer = None if index < 0 else self.names[index]
        if answer in self.rule.thresholds:
            self.answered[answer] += 1
            self.answered_right[answer] += answer == label
        return 0

    cdef int remember(self, int64_t identity, label, int64_t time) except -1:
        return self.scoreboard.recent.add(
            identity, label, self.guessed_labels, self.guessed_probabilities, time
        )

    cdef int teach(self, Example example, label, double weight, const void* served) except -1:
        self.core.teach(example, label, weight, <const Guess*>served)
        return 0

    cdef int check_guess(self, const void* kept) except -1:
        cdef const Guess* guess = <const Guess*>kept
        cdef size_t i, label_count = len(self.names)
        for i in range(GUESSED_LABELS):
            if label_count <= guess.labels[i] != NO_LABEL or not 0 <= guess.probabilities[i] <= 1:
                raise ValueError("a waiting example's prediction is out of range")
        return 0

    cdef set labels_in(self, const void* kept):
        cdef const Guess* guess = <const Guess*>kept
        cdef size_t i
        cdef set indexes = {guess.labels[i] for i in range(GUESSED_LABELS)}
        for i in range(self.seat_count):
            indexes.add(guess.picks[i])
        indexes.discard(NO_LABEL)
        return indexes

    cdef int renumber_guess(self, void* kept, list new_indexes) except -1:
        cdef Guess* guess = <Guess*>kept
        cdef size_t i
        for i in range(GUESSED_LABELS):
            guess.labels[i] = renumbered(guess.labels[i], new_indexes)
        for i in range(self.seat_count):
            guess.picks[i] = renumbered(guess.picks[i], new_indexes)
        return 0


cdef inline uint16_t renumbered(uint16_t label, list new_indexes) except? 0:
    return label if label == NO_LABEL else <uint16_t><int>new_indexes[label]
