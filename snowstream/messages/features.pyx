"""Turns the values that a walk found into fields and features, in an order fixed by their keys."""

from libc.math cimport NAN, isnan
from libc.stdint cimport uint64_t
from libc.stdlib cimport qsort
from libc.string cimport memcpy

from snowstream.learner.example cimport Field
from snowstream.learner.hashing cimport hash_strengths
from snowstream.messages.buffers cimport reserve
from snowstream.messages.decimals cimport parse_number
from snowstream.messages.message cimport compare_keys
from snowstream.messages.numeric cimport add_bins, add_vector
from snowstream.messages.rules cimport AS_CATEGORY, AS_NUMBER, AS_TEXT, AS_VECTOR, BY_TYPE, Reading
from snowstream.messages.strings cimport add_string, trimmed
from snowstream.messages.tape cimport (
    BINARY, LIST, NUMBER_TEXT_BYTES, REAL, STRING, Node, Span, is_container, is_missing, is_number,
    scalar_text,
)
from snowstream.messages.walker cimport Leaf
from snowstream.messages.words cimport add_words

from snowstream.learner.hashing import STRENGTHS_PATH

cdef enum:
    # Up to here an insertion sort beats qsort.
    FEW_LEAVES = 48

cdef bytes STRENGTHS_NAME = STRENGTHS_PATH.encode()


cdef int add_strengths(Message message, Leaves* strengths) except -1:
    """Must come first, so that a strength and its feature have the same index."""
    _sort(strengths)
    start = message.add_text(STRENGTHS_NAME, len(STRENGTHS_NAME))
    message.open_field(hash_strengths(), start, len(STRENGTHS_NAME)).is_strengths = True
    message.reserve_features(strengths.count)
    reserve(&message.strengths, &message.strength_capacity, strengths.count, sizeof(double))
    cdef double strength
    cdef size_t count = 0
    cdef uint64_t last_key = 0
    for leaf in strengths.items[:strengths.count]:
        strength = <float>leaf.value.number + 0.0  # -0 is 0.
        if leaf.key == last_key:
            message.strengths[count - 1] = max(message.strengths[count - 1], strength)
        else:
            message.add_token(leaf.name_start, leaf.name_length)
            message.strengths[count] = strength
            count, last_key = count + 1, leaf.key
    message.hash_tokens()
    return message.close_field()


cdef int add_fields(Message message, Leaves* fields) except -1:
    _sort(fields)
    cdef size_t first = 0, end
    while first < fields.count:
        end = first + 1
        while end < fields.count and fields.items[end].key == fields.items[first].key:
            end += 1
        _add_field(message, fields.items + first, end - first)
        first = end
    return 0


cdef void _sort(Leaves* leaves) noexcept nogil:
    if leaves.count > FEW_LEAVES:
        qsort(leaves.items, leaves.count, sizeof(Leaf), compare_keys)
        return
    cdef Leaf* items = leaves.items
    cdef size_t i, place
    for i in range(1, leaves.count):
        leaf, place = items[i], i
        while place and items[place - 1].key > leaf.key:
            items[place] = items[place - 1]
            place -= 1
        items[place] = leaf


cdef int _add_field(Message message, const Leaf* leaves, size_t count) except -1:
    """A path has several values in a list of maps, or where a key repeats."""
    cdef Field* field = message.open_field(leaves.key, leaves.name_start, leaves.name_length)
    cdef bint has_vector = False
    cdef size_t i
    for i in range(count):
        if leaves[i].reading == AS_VECTOR:
            has_vector = True
        elif leaves[i].value.kind == LIST:
            _add_items(message, leaves[i].value, leaves[i].reading)
        else:
            _add_scalar(message, leaves[i].value, leaves[i].reading)
    if has_vector:
        add_vector(message, leaves, count)
    message.hash_tokens()
    if count > 1 or isnan(field.number):  # One number's bins are distinct.
        message.drop_repeats()
    if count > 1:
        field.number = NAN
        message.sort_features()
    return message.close_field()


cdef int _add_items(Message message, const Node* node, Reading reading) except -1:
    cdef const Node* item = node + 1
    if reading == BY_TYPE:
        reading = AS_CATEGORY
    while item < node + node.size:
        if not (is_container(item) or is_missing(item)):
            _add_scalar(message, item, reading)
        item += item.size
    return 0


cdef inline int _add_scalar(Message message, const Node* value, Reading reading) except -1:
    cdef char[NUMBER_TEXT_BYTES] buffer
    if is_number(value) and (reading == BY_TYPE or reading == AS_NUMBER):
        return add_bins(message, value.number)
    if value.kind == BINARY and reading != AS_CATEGORY:
        return 0
    cdef Span text = Span(value.text, value.length)
    if value.kind == REAL:
        text = scalar_text(value, buffer)
    if reading == AS_TEXT:
        return add_words(message, text)
    if value.kind == STRING and reading == BY_TYPE:
        return add_string(message, text)
    if value.kind == STRING and reading == AS_NUMBER:
        return _add_written_number(message, text)
    return _add_whole(message, text)


cdef inline int _add_whole(Message message, Span text) except -1:
    cdef char* out = message.reserve_text(1 + text.length)
    out[0] = c'='
    memcpy(out + 1, text.start, text.length)
    message.reserve_features(1)
    message.add_token(message.text_used, 1 + text.length)
    message.text_used += 1 + text.length
    return 0


cdef int _add_written_number(Message message, Span text) except -1:
    """A string such as "12.50" counts as its number, and one such as "n/a" as a whole."""
    text = trimmed(text)
    cdef bytes written = text.start[:text.length].removeprefix(b"+")
    cdef Node number
    if parse_number(written, &number) == <const char*>written + len(written):
        return add_bins(message, number.number)
    return _add_whole(message, text)
