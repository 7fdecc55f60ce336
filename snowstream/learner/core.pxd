from libc.stdint cimport uint64_t

from snowstream.learner.example cimport Example
from snowstream.learner.features cimport Features
from snowstream.learner.gate cimport Gate
from snowstream.learner.labels cimport Labels
from snowstream.learner.numeric cimport NumericArow
from snowstream.learner.table cimport Table
from snowstream.learner.vectors cimport Vectors
from snowstream.learner.vote cimport Prediction


cdef class Core:
    cdef readonly object settings
    cdef readonly list labels  # Append-only.
    cdef readonly list learner_names
    cdef readonly uint64_t learned
    cdef public bint is_first_round
    cdef public bint updates_cloud_confidences

    cdef Labels label_set
    cdef Gate gate
    cdef Features features
    cdef Table table  # That of the features.
    cdef list tables  # All of them.
    cdef list learners  # Those that see the features.
    cdef NumericArow numbers  # Or None.
    cdef Vectors vectors
    cdef list voters  # The learners, and then those of the present example's numbers and vectors.
    cdef bint vote_is_learned

    # `predict` fills the first. `learn` has its own, so that it never changes what a caller holds.
    cdef Prediction _prediction, _own_prediction
    # The example whose look-ups and scores are at hand, or None.
    cdef Example _scored
    cdef uint64_t _scored_revision

    cpdef int check_label(self, str label) except -1
    cpdef Prediction predict(self, Example example)
    cpdef Py_ssize_t learn(self, Example example, str label) except -1
    cpdef Py_ssize_t known_feature_count(self, Example example) except -1
    cdef size_t add_label(self, str label) except? 0
    cdef int _score(self, Example example, Py_ssize_t truth, Prediction prediction) except -1
    cdef Py_ssize_t _prepare(self, Example example, str label) except -1
