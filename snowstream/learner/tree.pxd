cimport cython
from libc.stdint cimport uint8_t, uint16_t, uint32_t

from snowstream.learner.arrays cimport Array
from snowstream.learner.splits cimport Splitter
from snowstream.learner.window cimport Window

cdef enum:
    LEAF = 255  # In place of a column.
    MAX_LEAF_ROWS = 32  # A leaf keeps its newest.


cdef packed struct Rows:
    uint16_t newest  # Its slot. The tree's `older` leads to the others.
    uint8_t count
    uint8_t wait  # How many more rows come before it tries to split; 0 if all have one target.


cdef union Content:
    float cut
    Rows rows


cdef struct Node:
    Content content
    # The low byte is its column, or LEAF. Above that is a leaf's depth; or else the node for the
    # rows that fail the test, and that for those that pass comes next.
    uint32_t link


@cython.final
cdef class Tree:
    cdef Window window
    cdef Splitter splitter
    cdef Node* nodes
    cdef size_t node_count
    cdef uint16_t* older  # For each slot, the row before it in its leaf.
    cdef Array _nodes, _older

    cdef int plant(self, uint16_t* slots, size_t count) except -1 nogil
    cdef int add_newest(self, size_t leaf) except -1 nogil


cdef inline bint is_leaf(Node node) noexcept nogil:
    return <uint8_t>node.link == LEAF
