from libc.stdint cimport uint32_t, uint64_t

from snowstream.learner.arrays cimport Array
from snowstream.learner.example cimport Example, Feature
from snowstream.learner.gate cimport Gate
from snowstream.learner.labels cimport Labels
from snowstream.learner.table cimport MAX_CELL_WORDS, Table


cdef extern from *:
    # Its low half is 0, so that of all features of one age it is forgotten last.
    const uint64_t BIAS_KEY "0xB1A5B1A500000000ULL"

cdef enum:
    # A feature's name starts with the low half of its field's key, and goes on with its token.
    FIELD_TAG_BYTES = 4


# Cells of one label, for some of the active features.
cdef struct Links:
    size_t* cells
    float* strengths
    size_t count
    size_t weighted  # From here on, strengths are 1.


cdef class Activity:
    cdef Table table
    cdef Labels labels
    cdef Gate gate
    cdef bint has_bias
    cdef size_t lane_count  # A cell's first words, which are summed. A multiple of four.
    cdef size_t count_word  # Where a cell counts the examples with its feature and label.
    cdef float takes_strength[MAX_CELL_WORDS]  # For each lane, 1 or 0.

    # The open features: those of the strengths field, the others, and then the bias.
    cdef size_t count
    cdef size_t weighted
    cdef uint64_t* keys
    cdef uint32_t* rows  # 0 for a feature that is not known.
    cdef float* strengths
    cdef float total, absolute_total, square_total  # Of the strengths.
    cdef size_t known_count
    cdef float* sums  # For each four lanes, for each label, a Quad.

    cdef Links truth  # The true label's cells, for all open features, once it is linked.
    cdef size_t counted  # Up to here, truth.cells goes on with those of the closed features.
    cdef Links _found
    cdef size_t _truth_label
    cdef size_t _room
    cdef Array _memory, _sums

    cdef int look_up(self, Example example) except -1
    cdef int add_up(self) except -1
    cdef int link_truth(self, Example example, size_t label, bint is_counted) except -1
    cdef Links* find_links(self, size_t label) noexcept
    cdef Links* make_links(self, size_t label) except NULL
    cdef uint32_t add_feature(
        self, uint64_t key, uint64_t field_key, const char* token, size_t length
    ) except 0
    cdef int _make_room(self, size_t count) except -1


cdef inline float* lane_sums(Activity activity, size_t lane) noexcept:
    """The lane's sum for label 0. Those of the next labels follow, four floats apart."""
    return activity.sums + (lane & ~(<size_t>3)) * activity.labels.padded_count + (lane & 3)
