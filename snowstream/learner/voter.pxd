cimport cython

from snowstream.learner.activity cimport Activity
from snowstream.learner.arrays cimport Array, Counts
from snowstream.learner.labels cimport Labels
from snowstream.learner.lesson cimport Lesson
from snowstream.learner.lists cimport item_of, length_of


cdef enum:
    MAX_RIVALS = 16
    MAX_VOTERS = 32
    # Learners that aim at a lead of 1 have smaller gaps than the others, by about this factor.
    MARGIN_GAP_SCALE = 3


cdef struct VoteWeight:
    double value  # v in docs/learner.md.
    double squares  # G: the decayed sum of its squared gradients.


cdef class Voter:
    cdef readonly str name
    cdef readonly str rule
    cdef readonly size_t seat  # Its index in Core.learner_names.
    cdef Labels labels
    cdef frozenset own_labels  # Empty: it has a node for every label.
    cdef bint has_threshold
    cdef float threshold
    cdef float gap_scale  # What the learned vote multiplies its gaps by.

    cdef VoteWeight* vote_weight
    cdef double* mistakes  # For each node.
    cdef float* mask  # For each label: UNBOUNDED if it has a node, else ABSENT.
    cdef float* scores  # For each label, in the present example; ABSENT if it does not compete.
    cdef float* gaps  # d: how far each score is below the best.
    cdef size_t label_count
    cdef Counts _vote_weight, _mistakes
    cdef Array _mask, _scores, _gaps

    cdef int fit_labels(self) except -1
    cdef int score(self) except -1 nogil
    cdef int learn(self, const Lesson* lesson) except -1 nogil
    cdef double confidence(self, size_t label) noexcept nogil
    cdef size_t strongest_rivals(
        self, size_t truth, float lead, size_t wanted, size_t* rivals
    ) noexcept nogil


cdef class Learner(Voter):
    cdef Activity activity
    cdef size_t lane
    cdef size_t count_word
    cdef float factor  # The scale of the present example.

    cdef void score_nodes(self) noexcept nogil
    cdef double weight(self, float* cell, size_t label) noexcept nogil
    cdef double part(self, size_t feature, size_t label) noexcept nogil
    cdef double scale(self, double count, double absolute_total, double square_total) noexcept nogil


@cython.final
cdef class Voters:
    cdef size_t count
    cdef void* each[MAX_VOTERS]  # Their views own them.

    cdef inline void add(self, list voters) noexcept nogil:
        cdef size_t i
        for i in range(length_of(voters)):
            self.each[self.count + i] = item_of(voters, i)
        self.count += length_of(voters)


cdef inline size_t insert_ranked(
    size_t* best, size_t found, size_t wanted, size_t label, const float* scores
) noexcept nogil:
    """Puts the label among the `found` best, after its equals, and returns how many there are now.

    Once there are `wanted`, it must beat the last, which gives way.
    """
    found += found < wanted
    cdef size_t place = found - 1
    while place and scores[best[place - 1]] < scores[label]:
        best[place] = best[place - 1]
        place -= 1
    best[place] = label
    return found
