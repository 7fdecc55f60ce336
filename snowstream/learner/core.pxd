from libc.stdint cimport uint64_t

from snowstream.learner.ages cimport LabelAges
from snowstream.learner.cloud cimport Cloud
from snowstream.learner.example cimport Example
from snowstream.learner.rehearsal cimport Rehearsal
from snowstream.learner.vote cimport Guess, Prediction, Vote


cdef struct Teaching:
    size_t truth  # For a new label, the number of labels.
    double weight
    const Guess* served  # What was predicted when the example came, if its label is late.


cdef class Core:
    cdef readonly object settings
    cdef readonly list labels  # Only `relabel` does other than append to it.
    cdef readonly size_t labels_learned  # Those that have had an example.
    cdef readonly list learner_names
    cdef public bint is_first_round
    cdef public bint updates_cloud_confidences
    cdef Cloud cloud
    cdef Vote vote
    cdef LabelAges ages
    cdef Rehearsal rehearsal  # None under the textbook's vote.

    # `predict` fills the first. `learn` has its own, so that it never changes what a caller holds.
    cdef Prediction _prediction, _own_prediction
    # The example whose look-ups and scores are at hand, or None.
    cdef Example _scored
    cdef uint64_t _scored_revision

    cpdef int check_label(self, str label) except -1
    cpdef Prediction predict(self, Example example)
    cdef int teach(self, Example example, str label, double weight, const Guess* served) except -1
    cdef Py_ssize_t add_label(self, str label) except -1
    cdef int _add_label_of(self, Example example, str label) except -1 with gil

    # These need no GIL. The caller has listed the example's candidates, and resets `_scored`.
    cdef int _score(self, Example example, Py_ssize_t truth, Prediction prediction) except -1 nogil
    cdef bint has_opinion(self) noexcept nogil
    cdef int _learn(
        self, Example example, Teaching teaching, Prediction prediction, str new_label
    ) except -1 nogil
