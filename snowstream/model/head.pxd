from libc.stdint cimport int64_t, uint64_t

from snowstream.learner.example cimport Example
from snowstream.messages.decision cimport DecisionRule
from snowstream.messages.encoder cimport Encoder
from snowstream.model.scoreboard cimport Scoreboard


cdef class Errand:
    cdef int run(self) except -1


cdef class Head:
    cdef readonly str name, task
    cdef readonly object network
    cdef readonly Scoreboard scoreboard
    cdef public bint is_learning
    cdef public DecisionRule rule
    # For each label that has a threshold: the scored examples that were given it, and rightly.
    cdef readonly object answered, answered_right

    # A guess is what is kept of a prediction until its label comes: a struct of the task's own.
    cdef void* guess  # Of the latest prediction.
    cdef void* served  # Room for one that has waited.
    cdef size_t guess_size
    cdef size_t answer_keys  # How many `write` writes.

    cdef uint64_t step(self) except? 0
    cdef int predict(self, Example example) except -1
    cpdef object answer(self)
    cdef int count(self) except -1
    cdef int write(self, Encoder out, size_t top) except -1
    cdef int write_truth(self, Encoder out, truth) except -1

    cdef list admit(self, truth)
    cdef int score(self, const void* guess, truth, int64_t time) except -1
    cdef int remember(self, int64_t identity, truth, int64_t time) except -1
    cdef int learn(self, Example example, truth, double weight, const void* served) except -1
    cdef int teach(self, Example example, truth, double weight, const void* served) except -1

    cdef int then(self, Errand errand) except -1
    cdef int lend(self, lock) except -1
    cdef int hold_guess(self, size_t slot) except -1
    cdef const void* real(self, const void* guess) except? NULL

    cdef int check_guess(self, const void* guess) except -1
    cdef set labels_in(self, const void* guess)
    cdef int renumber_guess(self, void* guess, list new_indexes) except -1


cdef inline int write_ranked(Encoder out, str label, double probability) except -1:
    """An entry of `top`."""
    out.open_map(2)
    out.key("label")
    out.string(label)
    out.key("confidence")
    out.probability(probability)
    return out.close_map()
