from libc.stdint cimport uint16_t, uint64_t

from snowstream.learner.arrays cimport Array
from snowstream.learner.core cimport Core
from snowstream.learner.example cimport Example


cdef enum:
    GUESSED_TAGS = 32  # No prediction has more.


# What is kept of a prediction until its label comes. Entries beyond `count` are 0.
cdef packed struct TagGuess:
    uint16_t count
    uint16_t chosen  # The first so many are the prediction.
    uint16_t labels[GUESSED_TAGS]  # Indexes into Tagger.labels, the likeliest first.
    float probabilities[GUESSED_TAGS]


cdef class TagPrediction:
    cdef size_t label_count
    cdef float* probabilities  # For each of Tagger.labels; 0 for one that does not compete.
    cdef Array _memory

    # Writes up to `count` tags that are likelier than `floor`, best first, and returns how many.
    cdef size_t rank(self, size_t count, float floor, size_t* labels) noexcept
    cdef void summarise(self, TagGuess* guess) noexcept


cdef class Tagger:
    cdef readonly object settings
    cdef readonly list labels  # Only `relabel` does other than append to it.
    cdef readonly list learner_names
    cdef readonly uint64_t learned
    cdef public bint is_first_round
    cdef readonly Core core  # Its first label stands for the empty list; tag k is its label k + 1.
    cdef TagPrediction _prediction

    cpdef int check_tags(self, object tags) except -1
    cdef bint is_known_and_allowed(self, str tag) except -1
    cpdef TagPrediction predict(self, Example example)
    cdef int teach(
        self, Example example, object tags, double weight, const TagGuess* served
    ) except -1
