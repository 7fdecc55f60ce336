cimport cython
from libc.stdint cimport uint64_t


cdef enum Role:
    NO_ROLE
    ID
    LABEL
    CANDIDATES
    STRENGTHS
    WEIGHT
    ROLE_COUNT


cdef enum Reading:
    BY_TYPE
    AS_TEXT
    AS_CATEGORY
    AS_NUMBER
    AS_VECTOR
    AS_TIMESTAMP
    IGNORED


cdef struct Rule:
    uint64_t key  # The path's; 0 in an empty slot.
    Role role
    Reading reading  # BY_TYPE leaves it as the path above has it.
    bint is_listed  # In input.only.
    bint has_part  # The settings name a path beneath it,
    bint has_ignored_part  # and ignore one.
    int condition  # Its place in PathRules.conditions, or -1.


@cython.final
cdef class PathRules:
    cdef Rule* slots
    cdef size_t mask
    cdef bint keeps_all, infers, has_rich_text
    cdef list conditions  # For each path that has any: by a value's text, those that it meets.

    cdef Rule* _add(self, str path) except NULL

    cdef inline Rule* find(self, uint64_t key) noexcept:
        """The path's rule, or an empty slot if the settings name neither it nor one beneath it."""
        cdef size_t slot = key & self.mask
        while self.slots[slot].key and self.slots[slot].key != key:
            slot = (slot + 1) & self.mask
        return self.slots + slot
