cimport cython
from libc.stdint cimport uint32_t

from snowstream.learner.arrays cimport Array
from snowstream.learner.core cimport Core, Teaching
from snowstream.learner.example cimport Example
from snowstream.learner.vote cimport Guess, Prediction
from snowstream.messages.message cimport Message

cdef enum:
    MAX_JOBS = 128


# What comes back of a prediction, but for the labels' shares.
cdef struct Result:
    double total
    Guess guess


# One example, to be predicted, learned or both.
cdef struct Job:
    Result* result  # NULL if it is not to be predicted.
    Teaching teaching  # Its weight is 0 if it is not to be learned.
    uint32_t start  # Of its parts in the batch's memory, and then how long each is.
    uint32_t fields, features, strengths, vectors, listed, text
    bint has_candidates


@cython.final
cdef class Batch:
    cdef Core core
    cdef Prediction nothing
    cdef Example example
    cdef Array _examples, _shares
    cdef size_t count, size
    cdef size_t reached  # The job that was begun last.
    cdef Job jobs[MAX_JOBS]

    cdef Job* add(self, Message message, size_t label_count) except NULL
    cdef int run(self) except -1 nogil
    cdef void show(self, size_t job, Prediction prediction) noexcept
