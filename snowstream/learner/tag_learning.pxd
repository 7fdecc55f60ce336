from snowstream.learner.arrays cimport Array
from snowstream.learner.cloud cimport Cloud
from snowstream.learner.example cimport Example
from snowstream.learner.lesson cimport Lesson
from snowstream.learner.voter cimport Voter


cdef class TagTrainer:
    cdef Cloud cloud
    cdef Array _alone, _saved

    cdef int learn(self, Example example, list tags, Lesson lesson) except -1
    cdef int _promote(self, Voter voter, float score, const Lesson* lesson) except -1
