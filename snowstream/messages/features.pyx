"""Turns the values that a walk found into fields and features, in an order fixed by their keys."""

from libc.math cimport NAN
from libc.stdlib cimport qsort
from libc.string cimport memcmp

from snowstream.learner.example cimport Field
from snowstream.learner.hashing cimport BIAS_KEY, hash_strengths
from snowstream.messages.buffers cimport reserve
from snowstream.messages.decimals cimport parse_number
from snowstream.messages.message cimport compare_keys
from snowstream.messages.numeric cimport add_bins, add_vector, written_number
from snowstream.messages.rich_text cimport pieces_allowed
from snowstream.messages.rules cimport (
    AS_CATEGORY, AS_NUMBER, AS_TEXT, AS_TIMESTAMP, AS_VECTOR, BY_TYPE, Reading,
)
from snowstream.messages.strings cimport (
    add_epoch_time, add_iso_time, add_string, add_text, add_whole, as_displayed, trimmed,
)
from snowstream.messages.tape cimport (
    BINARY, LIST, NUMBER_TEXT_BYTES, REAL, STRING, Node, Span, is_container, is_missing, is_number,
    scalar_text,
)

from snowstream.learner.hashing import STRENGTHS_PATH

cdef enum:
    # Up to here an insertion sort beats qsort.
    FEW_LEAVES = 48

cdef bytes STRENGTHS_NAME = STRENGTHS_PATH.encode()


cdef int add_strengths(Message message, Leaves* strengths) except -1:
    """Must come first, so that a strength and its feature have the same index."""
    assert not message.field_count
    _sort(strengths)
    start = message.add_text(STRENGTHS_NAME, len(STRENGTHS_NAME))
    message.open_field(hash_strengths(), start, len(STRENGTHS_NAME)).is_strengths = True
    message.reserve_features(strengths.count)
    reserve(&message.strengths, &message.strength_capacity, strengths.count, sizeof(double))
    cdef Leaf* leaves = strengths.items
    cdef const Leaf* named
    cdef double strength
    cdef size_t i, end, first = 0
    while first < strengths.count:
        end = end_of_key(strengths, first)
        # `Message.finish` must find nothing to drop here, or the indexes would no longer agree.
        if leaves[first].key != BIAS_KEY:
            strength = leaves[first].value.number
            for i in range(first + 1, end):
                strength = max(strength, leaves[i].value.number)
            message.strengths[message.feature_count] = <float>strength + 0.0  # -0 is 0.
            named = least_name(message, leaves + first, end - first)
            message.add_token(named.name_start, named.name_length)
        first = end
    message.close_field()
    return 0


cdef int add_fields(Message message, Leaves* fields, bint infers) except -1:
    """A path whose key collides with the bias's or the strengths' is left out."""
    _sort(fields)
    cdef size_t first = 0, end
    while first < fields.count:
        end = end_of_key(fields, first)
        if fields.items[first].key != BIAS_KEY and fields.items[first].key != hash_strengths():
            leaves = fields.items + first
            style = text_style(message, leaves, end - first, infers, fields.has_rich_text)
            _add_field(message, leaves, end - first, style)
        first = end
    message.first_reading_count = message.field_count
    return 0


cdef TextStyle text_style(
    Message message, const Leaf* leaves, size_t count, bint infers, bint is_rich
) noexcept:
    """How to read the texts of the field that is added next."""
    return TextStyle(infers, is_rich, pieces_allowed(message, leaves, count) if is_rich else 0)


cdef const Leaf* least_name(Message message, const Leaf* leaves, size_t count) noexcept:
    """Names that collide share a key. This picks one of them, whatever their order."""
    cdef const Leaf* least = leaves
    cdef const char* text = message.text
    cdef size_t i
    for i in range(1, count):
        if leaves[i].name_length != least.name_length:
            if leaves[i].name_length < least.name_length:
                least = leaves + i
        elif memcmp(text + leaves[i].name_start, text + least.name_start, least.name_length) < 0:
            least = leaves + i
    return least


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


cdef int _add_field(Message message, const Leaf* leaves, size_t count, TextStyle style) except -1:
    """A path has several values in a list of maps, or where a key repeats."""
    cdef const Leaf* named = least_name(message, leaves, count)
    cdef Field* field = message.open_field(named.key, named.name_start, named.name_length)
    cdef bint has_vector = False
    cdef size_t i
    for i in range(count):
        if leaves[i].reading == AS_VECTOR:
            has_vector = True
        elif leaves[i].value.kind == LIST:
            _add_items(message, leaves[i].value, leaves[i].reading, style)
        else:
            _add_scalar(message, leaves[i].value, leaves[i].reading, style)
    if has_vector:
        add_vector(message, leaves, count)
    if count > 1:
        field.number, field.has_many_values = NAN, True
    message.close_field()
    return 0


cdef int _add_items(Message message, const Node* node, Reading reading, TextStyle style) except -1:
    cdef const Node* item = node + 1
    if reading == BY_TYPE:
        reading = AS_CATEGORY
    while item < node + node.size:
        if not (is_container(item) or is_missing(item)):
            _add_scalar(message, item, reading, style)
        item += item.size
    return 0


cdef inline int _add_scalar(
    Message message, const Node* value, Reading reading, TextStyle style
) except -1:
    cdef char[NUMBER_TEXT_BYTES] buffer
    if is_number(value) and (reading == BY_TYPE or reading == AS_NUMBER):
        return add_bins(message, value.number)
    if value.kind == BINARY and reading != AS_CATEGORY:
        return 0
    if reading == AS_TIMESTAMP and _add_time(message, value):
        return 0
    cdef Span text = Span(value.text, value.length)
    cdef bytes visible
    if value.kind == REAL:
        text = scalar_text(value, buffer)
    elif value.kind == STRING and (reading == BY_TYPE or reading == AS_TEXT):
        visible = as_displayed(text, style)
        if visible is not None:
            text = Span(visible, len(visible))
    if reading == AS_TEXT:
        return add_text(message, text, style, is_declared=True)
    if value.kind == STRING and reading == BY_TYPE:
        return add_string(message, text, style)
    if value.kind == STRING and reading == AS_NUMBER:
        return _add_written_number(message, text)
    return add_whole(message, text)


cdef bint _add_time(Message message, const Node* value) except -1:
    """Says whether the value was a time."""
    if value.kind != STRING:
        return is_number(value) and add_epoch_time(message, value.number)
    cdef Span text = trimmed(Span(value.text, value.length))
    return add_iso_time(message, text) or add_epoch_time(message, written_number(text))


cdef int _add_written_number(Message message, Span text) except -1:
    """A string such as "12.50" counts as its number, and one such as "n/a" as a whole."""
    text = trimmed(text)
    cdef bytes written = text.start[:text.length].removeprefix(b"+")
    cdef Node number
    if parse_number(written, &number) == <const char*>written + len(written):
        return add_bins(message, number.number)
    return add_whole(message, text)
