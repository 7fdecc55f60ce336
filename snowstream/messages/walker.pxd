cimport cython
from libc.stdint cimport uint8_t, uint32_t, uint64_t

from snowstream.messages.limits cimport MAX_PATH_BYTES
from snowstream.messages.message cimport Message
from snowstream.messages.rules cimport ROLE_COUNT, PathRules, Reading, Role, Rule
from snowstream.messages.tape cimport Node, Span, Tape


cdef struct Leaf:
    # A value under its field's path, or a strength under its name.
    uint64_t key
    const Node* value
    uint32_t name_start  # In Message.text.
    uint32_t name_length
    Reading reading


cdef struct Leaves:
    Leaf* items
    size_t count
    size_t capacity
    bint has_rich_text  # By input.text.


cdef struct Scope:
    # What holds for a path and, unless a rule says otherwise, for those beneath it.
    uint64_t key
    uint32_t path_length
    Reading reading
    uint8_t depth  # Of lists and maps around the value.
    bint is_listed
    bint has_rules


@cython.final
cdef class Walker:
    cdef PathRules rules
    cdef Message message
    cdef Tape tape
    cdef char[MAX_PATH_BYTES + 1] path

    cdef Leaves fields, strengths
    cdef const Node* reserved[ROLE_COUNT]  # By role; NULL where the message has none.
    cdef set conditions_met
    cdef bint has_more  # Than an id and a label.

    cdef int walk(self, Tape tape) except -1
    cdef int _visit_map(self, const Node* node, size_t prefix_length, Scope scope) except -1
    cdef int _visit_entry(
        self, Span name, const Node* value, size_t prefix_length, Scope scope
    ) except -1
    cdef Rule* _apply_rule(self, Scope* scope, const char* path, size_t length) noexcept
    cdef int _unfold(self, const Node* string, Scope scope) except -1
    cdef int _visit_value(self, const Node* value, Scope scope) except -1
    cdef int _visit_list(self, const Node* node, Scope scope) except -1
    cdef int _visit_positions(self, const Node* node, Scope scope) except -1
    cdef int _add_field(self, const Node* value, Scope scope) except -1
    cdef int _take_reserved(self, Role role, const Node* value, Scope scope) except -1
    cdef int _add_strength(self, Span name, const Node* value) except -1
    cdef int _test_condition(self, int condition, const Node* value) except -1
    cdef str _quoted_path(self, size_t length)
