"""Predict, score, learn: the steps that the fold and `snowstream.Network` both take."""

from collections import Counter


cdef class Errand:
    """Something to do with a head's latest prediction."""

    cdef int run(self) except -1:
        raise NotImplementedError


cdef class Head:
    """One target's network and its scores. Each task has a subclass.

    A caller has an example predicted, and the prediction counted. Once it has a truth that passes
    `admit`, it has the guess scored and then the example learned.
    """

    def __init__(self, str name, str task, network, Scoreboard scoreboard not None):
        self.name, self.task, self.network, self.scoreboard = name, task, network, scoreboard
        self.is_learning, self.rule = True, DecisionRule()
        self.answered, self.answered_right = Counter(), Counter()

    @property
    def labels(self):
        return self.network.labels

    cdef uint64_t step(self) except? 0:
        """How many examples the network has learned."""
        raise NotImplementedError

    cdef int predict(self, Example example) except -1:
        """Fills `guess`. It changes and counts nothing in the model."""
        raise NotImplementedError

    cpdef object answer(self):
        """What is given out for the latest prediction."""
        raise NotImplementedError

    def reasons(self, reader, count):
        """Of the latest prediction, which must be for the message that the reader holds."""
        raise NotImplementedError

    cdef int count(self) except -1:
        """Counts the latest prediction as given out."""
        raise NotImplementedError

    cdef int write(self, Encoder out, size_t top) except -1:
        """Writes the latest prediction as keys of an open map."""
        raise NotImplementedError

    cdef int write_truth(self, Encoder out, truth) except -1:
        raise NotImplementedError

    cdef list admit(self, truth):
        """Raises Rejected if the truth cannot be learned, and then changes nothing.

        If stale labels had to make room for it, this returns each old label's new index, or -1.
        """
        return None

    def relabel(self, dict mapping):
        self.scoreboard.relabel(mapping)
        return self.network.relabel(mapping)

    cdef int score(self, const void* guess, truth, int64_t time) except -1:
        """No `output` setting shows in the counts that the journal holds."""
        raise NotImplementedError

    cdef int remember(self, int64_t identity, truth, int64_t time) except -1:
        """Keeps the outcome of the guess that was just scored, so that models can be compared."""
        raise NotImplementedError

    cdef int learn(self, Example example, truth, double weight, const void* served) except -1:
        """`served` is the example's guess if its label is late, and else NULL."""
        if self.is_learning and weight > 0:
            self.teach(example, truth, weight, served)
            self.scoreboard.learned += 1
        return 0

    cdef int teach(self, Example example, truth, double weight, const void* served) except -1:
        raise NotImplementedError

    cdef int then(self, Errand errand) except -1:
        """Runs it once the latest prediction is made, which a QueuedHead puts off."""
        return errand.run()

    cdef int lend(self, lock) except -1:
        """Lets the thread that wants the lock predict, from what has been learned by now."""
        lock.lend()
        return 0

    cdef int hold_guess(self, size_t slot) except -1:
        """`guess` has been copied to this slot of the waiting examples."""
        return 0

    cdef const void* real(self, const void* guess) except? NULL:
        """The guess as it is to be stored."""
        return guess

    cdef int check_guess(self, const void* guess) except -1:
        """Raises ValueError if a stored guess cannot be this network's."""
        raise NotImplementedError

    cdef set labels_in(self, const void* guess):
        """The indexes that `renumber_guess` looks up."""
        return set()

    cdef int renumber_guess(self, void* guess, list new_indexes) except -1:
        """For `relabel`'s result."""
        return 0
