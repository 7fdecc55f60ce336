from libc.stdint cimport uint32_t, uint64_t

from snowstream.learner.arithmetic cimport prefetch
from snowstream.learner.arrays cimport Array
from snowstream.learner.labels cimport Labels
from snowstream.learner.logarithms cimport Logarithms
from snowstream.learner.table cimport Table, find_cell, home_slot, row_at


cdef enum:
    # The learners mostly share their rivals, so the links of this many are kept for an example.
    KEPT_RIVALS = 4


# Cells of one label, for some of the active features.
cdef struct Links:
    size_t label
    size_t* cells
    float* strengths
    size_t count
    size_t weighted  # From here on, strengths are 1.


cdef class Activity:
    cdef Table table
    cdef Labels labels
    cdef size_t lane_count  # A cell's first words, which are summed. A multiple of four.
    cdef size_t count_word  # Where a cell counts the examples with its feature and label.
    cdef Logarithms logarithms  # If there are any, those of the counts are summed too.

    # The active features. A subclass fills these from an example.
    cdef size_t count
    cdef size_t weighted  # From here on, strengths are 1.
    cdef uint64_t* keys
    cdef float* strengths
    cdef float total, absolute_total, square_total  # Of the strengths.

    cdef uint32_t* rows  # 0 for a feature that is not known.
    cdef float* sums  # For each four lanes, for each label, a Quad.
    cdef float* log_sums  # For each label.
    cdef size_t counted  # How many of the features were ever counted.
    cdef Links truth  # The true label's cells for all active features, once they are linked.

    # The features' indexes, those with dense rows first, which helps branch prediction.
    cdef uint32_t* search_order
    cdef bint _has_order  # Many examples need no search.
    cdef Links _rivals[KEPT_RIVALS]
    cdef size_t _rival_count
    cdef Links _found
    cdef size_t _room
    cdef Array _memory, _sums

    cdef int make_room(self, size_t count) except -1 nogil
    cdef void find_rows(self, size_t start, size_t stop) noexcept nogil
    cdef int add_up(self) except -1 nogil
    cdef Links* find_links(self, size_t label) noexcept nogil
    cdef Links* make_links(self, size_t label) except NULL nogil
    cdef void set_truth(self, size_t label) noexcept nogil
    cdef Links* _kept(self, size_t label) noexcept nogil
    cdef void _search(self, size_t label, size_t* cells) noexcept nogil
    cdef void _follow_row(self, size_t feature) noexcept nogil


cdef inline void set_key(Activity activity, size_t i, uint64_t key) noexcept nogil:
    activity.keys[i] = key
    prefetch(activity.table.slots + home_slot(key, activity.table.slot_count))


cdef inline int link_to_truth(Activity activity, size_t i) except -1 nogil:
    """Gives a feature that has a row a cell for the true label, and marks it as learned from."""
    cdef size_t label = activity.truth.label, width = activity.table.width
    cdef size_t cell = find_cell(activity.table.words, activity.rows[i], label, width)
    if not cell:
        cell = activity.table.add_cell(activity.rows + i, label)
    activity.truth.cells[i] = cell
    row_at(activity.table.words, activity.rows[i]).last_learned = activity.table.learned
    return 0


cdef inline float* lane_sums(Activity activity, size_t lane) noexcept nogil:
    """The lane's sum for label 0. Those of the next labels follow, four floats apart."""
    return activity.sums + (lane & ~(<size_t>3)) * activity.labels.padded_count + (lane & 3)
