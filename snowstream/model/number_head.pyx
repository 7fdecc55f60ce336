"""The head of `task: number`."""

cimport cython
from libc.math cimport isfinite, isnan
from libc.stdint cimport int64_t, uint64_t

from snowstream.learner.example cimport Example
from snowstream.messages.encoder cimport Encoder

from snowstream.learner.credits import by_field
from snowstream.messages.reasons import find_reasons


@cython.final
cdef class NumberHead(Head):
    """Predicts a number, with an interval. Before the first label it has neither."""

    def __init__(self, str name, Regressor regressor not None):
        self.regressor, self.board, self.answer_keys = regressor, NumberScoreboard(), 2
        super().__init__(name, "number", regressor, self.board)
        self.guess, self.served, self.guess_size = &self.latest, &self.waited, sizeof(NumberGuess)

    @property
    def labels(self):
        return []

    cdef uint64_t step(self) except? 0:
        return self.regressor.learned

    cdef int predict(self, Example example) except -1:
        self.prediction = self.regressor.predict(example)
        self.prediction.summarise(&self.latest)
        return 0

    cpdef object answer(self):
        return self.latest.value if isfinite(self.latest.value) else None

    def reasons(self, reader, count):
        """The fields that moved it most, up or down."""
        breakdown = self.regressor.explain(reader.message)
        credits = by_field(breakdown.parts if breakdown else [])
        return find_reasons(credits, reader, count, by_size=True)

    cdef int count(self) except -1:
        return self.board.count_number(self.latest.value)

    cdef int write(self, Encoder out, size_t top) except -1:
        out.key("prediction")
        if isfinite(self.latest.value):
            out.real(self.latest.value)
        else:
            out.null()
        out.key("interval")
        if not (isfinite(self.latest.low) and isfinite(self.latest.high)):
            return out.null()
        out.open_list(2)
        out.real(self.latest.low)
        out.real(self.latest.high)
        return out.close_list()

    cdef int write_truth(self, Encoder out, truth) except -1:
        return out.real(truth)

    cdef int score(self, const void* kept, truth, int64_t time) except -1:
        cdef const NumberGuess* guess = <const NumberGuess*>kept
        self.scored_value, self.scored_low, self.scored_high = guess.value, guess.low, guess.high
        return self.board.score_number(truth, guess.value, guess.low, guess.high, time)

    cdef int remember(self, int64_t identity, truth, int64_t time) except -1:
        if not isfinite(self.scored_value):
            return 0
        answer = self.scored_value, self.scored_low, self.scored_high
        return self.board.recent.add_answer(identity, truth, answer, time)

    cdef int teach(self, Example example, truth, double weight, const void* served) except -1:
        self.regressor.teach(example, truth, weight, <const NumberGuess*>served)
        return 0

    cdef int check_guess(self, const void* kept) except -1:
        cdef const NumberGuess* guess = <const NumberGuess*>kept
        if not (isnan(guess.value) or isfinite(guess.value)) or guess.low > guess.high:
            raise ValueError("a waiting example's prediction is out of range")
        return 0
