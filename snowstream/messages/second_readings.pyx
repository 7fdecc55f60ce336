"""What else a value may be: a number may be a code or a time, and a string a number.

One message cannot tell. So each reading is a field of its own, which the gate opens or closes. It
has the path of the value, and its features have the keys that they would have in the first reading.
"""

from libc.math cimport NAN, fabs, floor, isnan
from libc.stdint cimport UINT64_MAX, uint8_t, uint64_t

from snowstream.learner.example cimport Field
from snowstream.learner.hashing cimport BIAS_KEY, hash_strengths, load_little_endian
from snowstream.messages.features cimport end_of_key, least_name, text_style
from snowstream.messages.numeric cimport add_bins, written_number
from snowstream.messages.rules cimport BY_TYPE
from snowstream.messages.strings cimport (
    TextStyle, add_epoch_time, add_text, add_whole, as_displayed, is_recent_epoch_time,
)
from snowstream.messages.tape cimport (
    INTEGER, LIST, NUMBER_TEXT_BYTES, STRING, Node, Span, is_number, scalar_text,
)
from snowstream.messages.walker cimport Leaf

# Each is a bit of a set, and is added to the path's key to make its field's.
cdef enum:
    CODE = 1
    TIME = 2
    NUMBER = 4
    WORDS = 8
    LAST_READING = WORDS

# The finest bins tell smaller numbers apart, or nearly. Counting those whole too adds only noise.
cdef double MIN_CODE = 256
# From here, a float is written with an exponent.
cdef double MAX_FLOAT_CODE = 1e21


cdef int add_second_readings(Message message, const Leaves* fields) except -1:
    """The leaves are in the order of their keys."""
    cdef const Leaf* leaves = fields.items
    cdef size_t i, end, first = 0
    cdef int readings, reading
    while first < fields.count:
        end, readings = end_of_key(fields, first), 0
        for i in range(first, end):
            readings |= _readings_of(leaves + i)
        following = leaves[end].key if end < fields.count else UINT64_MAX
        if readings and _are_keys_free(leaves[first].key, following):
            style = text_style(message, leaves + first, end - first, True, fields.has_rich_text)
            while readings:
                reading = readings & -readings
                _add_field(message, leaves + first, end - first, reading, style)
                readings -= reading
        first = end
    return 0


cdef inline bint _are_keys_free(uint64_t key, uint64_t following) noexcept nogil:
    """No two fields may share a key, even where paths were chosen to collide."""
    return min(following - key, BIAS_KEY - key, hash_strengths() - key) > <uint64_t>LAST_READING


cdef inline int _readings_of(const Leaf* leaf) except -1:
    cdef const Node* value = leaf.value
    cdef double number
    if leaf.reading != BY_TYPE:
        return 0
    if is_number(value):
        return CODE * _may_be_code(value) | TIME * is_recent_epoch_time(value.number)
    if value.kind == STRING:
        number = written_number(Span(value.text, value.length))
        return 0 if isnan(number) else NUMBER | TIME * is_recent_epoch_time(number)
    return _readings_of_items(value) if value.kind == LIST else 0


cdef int _readings_of_items(const Node* node) except -1:
    cdef const Node* item = node + 1
    cdef int readings = 0
    while item < node + node.size:
        if item.kind == STRING:
            if not isnan(written_number(Span(item.text, item.length))):
                readings |= NUMBER
            elif not readings & WORDS and _has_several_words(item):
                readings |= WORDS
        item += item.size
    return readings


cdef inline bint _may_be_code(const Node* node) noexcept nogil:
    cdef double size = fabs(node.number)
    return size >= MIN_CODE and (node.kind == INTEGER or size == floor(size) < MAX_FLOAT_CODE)


cdef inline bint _has_several_words(const Node* string) noexcept nogil:
    """It has a space, a line break or a character of three bytes, as scripts without spaces do."""
    cdef const uint8_t* text = <const uint8_t*>string.text
    cdef size_t i
    cdef uint64_t found = 0
    if string.length < 8:
        for i in range(string.length):
            found |= (text[i] >= 0xE0) | (text[i] == c' ') | (text[i] == c'\n')
        return found != 0
    for i in range(0, string.length, 8):  # The last eight may overlap those before.
        found |= _breaks_in(load_little_endian(string.text + min(i, <size_t>string.length - 8)))
    return found != 0


cdef inline uint64_t _breaks_in(uint64_t word) noexcept nogil:
    """Not 0 if any of these eight bytes is such a one."""
    cdef uint64_t ones = 0x0101010101010101ULL
    cdef uint64_t spaces = word ^ ones * c' ', breaks = word ^ ones * c'\n'
    cdef uint64_t zeros = (spaces - ones) & ~spaces | (breaks - ones) & ~breaks
    return (zeros | word & word << 1 & word << 2) & ones << 7


cdef int _add_field(
    Message message, const Leaf* leaves, size_t count, int reading, TextStyle style
) except -1:
    cdef const Leaf* named = least_name(message, leaves, count)
    cdef Field* field = message.open_field(named.key + reading, named.name_start, named.name_length)
    cdef const Node* value
    cdef const Node* item
    cdef size_t i
    for i in range(count):
        if count > 1 and not _readings_of(leaves + i) & reading:
            continue
        value = leaves[i].value
        if value.kind != LIST:
            _add_scalar(message, value, reading, style)
            continue
        item = value + 1
        while item < value + value.size:
            if item.kind == STRING:
                _add_scalar(message, item, reading, style)
            item += item.size
        field.number = NAN
    if count > 1:
        field.number, field.has_many_values = NAN, True
    message.close_field()
    return 0


cdef inline int _add_scalar(
    Message message, const Node* value, int reading, TextStyle style
) except -1:
    cdef char[NUMBER_TEXT_BYTES] buffer
    if reading == CODE:
        return add_whole(message, scalar_text(value, buffer))
    cdef Span text = Span(value.text, value.length)
    if reading == WORDS:
        visible = as_displayed(text, style)
        if visible is not None:
            text = Span(visible, len(visible))
        return add_text(message, text, style, is_declared=False)
    cdef double number = written_number(text) if value.kind == STRING else value.number
    if reading == TIME:
        return add_epoch_time(message, number)
    return 0 if isnan(number) else add_bins(message, number)
