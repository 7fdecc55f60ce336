from libc.stdint cimport uint64_t

from snowstream.learner.arrays cimport Array, Reals
from snowstream.learner.kalman cimport Kalman
from snowstream.learner.lesson cimport Lesson
from snowstream.learner.vote cimport Vote
from snowstream.learner.voter cimport Voter, Voters


cdef enum:
    # The label of an example without tags. It comes first, and callers never see it.
    UNTAGGED = 0
    # The vote's first inputs. One for each seat follows.
    CONSTANT = 0
    PRIOR = 1
    RIVALRY = 2
    FIRST_SEAT = 3


cdef class TagVote(Vote):
    cdef bint is_learned
    cdef size_t input_count
    cdef double* weights  # For each input; all tags share them.
    cdef Kalman kalman
    cdef list _offsets, _curvatures  # For each input, Floats with a number for each tag.
    cdef Reals _weights

    # Of the example last scored, for each label; `inputs` for each input first.
    cdef float* inputs
    cdef float* logits
    cdef float* probabilities  # 0 for a label that does not compete.
    cdef Array _memory

    cdef double weight(self, size_t index, size_t label) noexcept
    cdef void learn_tags(self, const float* truths, const Lesson* lesson, uint64_t learned) noexcept
    cdef void publish(self, Voters voters) noexcept
    cdef void _read(self, Voters voters) noexcept
    cdef void _average_nodes(self, Voters voters) noexcept
    cdef void _update(self, size_t label, double error, double weight, bint is_after_run) noexcept


cdef bint is_binary(Voter voter) noexcept
cdef float neutral_score(Voter voter) noexcept
cdef float input_of(Voter voter, size_t label) noexcept
