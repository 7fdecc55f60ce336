cimport cython
from libc.math cimport isnan
from libc.stdint cimport uint32_t


cdef enum Kind:
    NULL_VALUE
    BOOLEAN
    INTEGER
    REAL
    STRING
    BINARY  # Bytes that are not text, held in hexadecimal.
    LIST  # Followed by its items.
    MAP  # Followed by its keys and values, in turn.


cdef struct Span:
    const char* start
    size_t length


cdef struct Node:
    const char* text  # Valid UTF-8, for all scalars but NULL_VALUE and REAL.
    double number  # For INTEGER and REAL.
    uint32_t length  # Bytes of text, items of a list or pairs of a map.
    uint32_t size  # This node and all within it: the next sibling is that far ahead.
    Kind kind


cdef enum:
    # The longest is like -2.2250738585072014e-308.
    NUMBER_TEXT_BYTES = 32


@cython.final
cdef class Tape:
    cdef Node* nodes
    cdef size_t node_count, node_capacity
    cdef char* scratch  # Text that the message does not hold as it is.
    cdef size_t scratch_used, scratch_capacity
    cdef bytes source  # Kept alive, since nodes point into it.
    cdef list texts  # Likewise.
    cdef Tape inner  # For parsing the JSON in a string.
    cdef size_t embedded_bytes
    cdef bint is_ascii

    cdef int start(self, bytes source) except -1
    cdef int keep(self, bytes text) except -1
    cdef int compose_accents(self) except -1
    cdef int reject_count(self) except -1
    cdef int reject_depth(self) except -1

    cdef inline Node* add(self) except NULL:
        if self.node_count == self.node_capacity:
            self.reject_count()
        cdef Node* node = self.nodes + self.node_count
        self.node_count += 1
        node.size = 1
        return node


cdef Span scalar_text(const Node* node, char* buffer) except *
cdef str describe(const Node* node)


cdef inline bint is_number(const Node* node) noexcept nogil:
    return node.kind == INTEGER or node.kind == REAL


cdef inline bint is_container(const Node* node) noexcept nogil:
    return node.kind == LIST or node.kind == MAP


cdef inline const Node* followed(const Node* container) noexcept nogil:
    """A string that held JSON is a link: a list or a map whose `text` is the node it stands for."""
    return <const Node*>container.text if container.size == 1 and container.length else container


cdef inline bint is_missing(const Node* node) noexcept nogil:
    """Null, NaN and the empty string are the ways in which programs write no value."""
    if node.kind == STRING:
        return node.length == 0
    return node.kind == NULL_VALUE or node.kind == REAL and isnan(node.number)
