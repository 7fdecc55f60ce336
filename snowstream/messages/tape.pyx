"""A parsed message as one flat array, the same for either encoding."""

cimport cython
from cpython.mem cimport PyMem_Free
from libc.math cimport fabs, floor
from libc.stdint cimport uint64_t
from libc.string cimport memcpy

from snowstream.messages.buffers cimport reserve
from snowstream.messages.limits cimport MAX_DEPTH, MAX_VALUES
from snowstream.messages.utf8 cimport write_decimal

from snowstream.errors import Rejected
from snowstream.messages.characters import composed

cdef enum:
    # The most text that one byte turns into: a 6-byte MessagePack timestamp takes 20.
    SCRATCH_PER_BYTE = 4


@cython.final
cdef class Tape:
    """The nodes of one parsed message, in the order of its text."""

    def __dealloc__(self):
        PyMem_Free(self.nodes)
        PyMem_Free(self.scratch)

    cdef int start(self, bytes source) except -1:
        """Makes all the room that this source can need, so that no pointer moves meanwhile."""
        cdef size_t size = len(source)
        reserve(&self.nodes, &self.node_capacity, min(size + 1, <size_t>MAX_VALUES), sizeof(Node))
        self.node_capacity = min(self.node_capacity, <size_t>MAX_VALUES)
        reserve(&self.scratch, &self.scratch_capacity, SCRATCH_PER_BYTE * (size + 1), 1)
        self.source = source
        self.texts = None
        self.is_ascii = True
        self.node_count = self.scratch_used = self.embedded_bytes = 0
        return 0

    cdef int keep(self, bytes text) except -1:
        if self.texts is None:
            self.texts = []
        self.texts.append(text)
        return 0

    cdef int compose_accents(self) except -1:
        """Makes "é" the same whether it was written as one character or as two."""
        cdef Node* root = self.nodes
        while root < self.nodes + self.node_count:  # The message, and the JSON of its strings.
            _compose(root, self)
            root += root.size
        return 0

    cdef int reject_count(self) except -1:
        raise Rejected(
            "too_many_values",
            f"the message has more than {<int>MAX_VALUES:,} keys and values. Send fewer.",
        )

    cdef int reject_depth(self) except -1:
        raise Rejected(
            "too_deep",
            f"maps and lists are nested more than {<int>MAX_DEPTH} deep. Flatten the message.",
        )


cdef int _compose(Node* node, Tape tape) except -1:
    """Keys stay as they are, since their paths have been taken by then."""
    cdef Node* item = node + 1
    cdef bytes text
    while item < node + node.size:
        item += node.kind == MAP
        _compose(item, tape)
        item += item.size
    if node.kind == STRING and _may_compose(<const unsigned char*>node.text, node.length):
        text = composed(node.text[:node.length].decode()).encode()
        tape.keep(text)
        node.text, node.length = text, len(text)
    return 0


cdef bint _may_compose(const unsigned char* text, size_t length) noexcept nogil:
    """Whether the text has a combining accent, a Hangul jamo or a kana's voicing mark."""
    cdef size_t i
    for i in range(length):
        if text[i] >= 0xCC and (
            text[i] <= 0xCD
            or text[i] == 0xE1 and 0x85 <= text[i + 1] <= 0x87
            or text[i] == 0xE3 and text[i + 1] == 0x82 and 0x99 <= text[i + 2] <= 0x9A
        ):
            return True
    return False


cdef Span scalar_text(const Node* node, char* buffer) except *:
    """A scalar as text, in which 1, 1.0 and "1" are alike. `buffer` has NUMBER_TEXT_BYTES."""
    if node.kind != REAL:
        return Span(node.text, node.length)
    cdef double number = node.number
    if number == floor(number) and fabs(number) < 1e18:
        return Span(buffer, write_decimal(<uint64_t>fabs(number), number < 0, buffer))
    cdef bytes text = _real_text(number).encode()
    memcpy(buffer, <char*>text, len(text))
    return Span(buffer, len(text))


cdef str _real_text(object number):
    if number.is_integer() and abs(number) < 1e21:  # From there, JavaScript too writes 1e+21.
        return str(int(number))
    text = repr(number)
    # A 32-bit 0.1 arrives as 0.10000000149011612, and means what 0.1 does in JSON.
    if len(text) > 16 and <double><float>number == number:
        for digits in range(1, 10):
            short = float(format(number, f".{digits}g"))
            if <float>short == <float>number:
                return repr(short)
    return text


cdef str describe(const Node* node):
    names = ("null", "a boolean", "a number", "a number", "a string", "bytes", "a list", "a map")
    return names[<int>node.kind]
