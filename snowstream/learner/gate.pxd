from libc.stdint cimport uint32_t

from snowstream.learner.arrays cimport Array
from snowstream.learner.example cimport Example, Field
from snowstream.learner.lesson cimport Lesson
from snowstream.learner.table cimport Table


# A field's one cell in the gate's table.
cdef struct FieldStats:
    float lift  # S in docs/learner.md: the decayed sum of lifts.
    float squares  # Q: that of their squares.
    float z
    float was_open  # 1 or 0, when the field was last learned from.


# What the gate decided for one field of the present example.
cdef struct Decision:
    uint32_t row  # 0 for a field that is new.
    bint is_open
    float z
    float lift  # Of the present example. Counting its features sets it.


cdef class Gate:
    cdef bint is_on
    cdef Table table  # A row for each field, named by its path.
    cdef Decision* decisions  # One for each field of the present example.
    cdef Array _decisions

    cdef int decide(self, Example example) except -1 nogil
    cdef int learn(self, Example example, const Lesson* lesson) except -1 nogil
    cdef uint32_t add_field(self, unsigned long long key, const char* path, size_t length) except 0 nogil
