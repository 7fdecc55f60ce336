"""The values of the id, the label, the weight and the candidates."""

from cpython.unicode cimport PyUnicode_AsUTF8AndSize
from libc.math cimport NAN, isinf, isnan
from libc.string cimport memcmp

from snowstream.learner.hashing cimport hash_path
from snowstream.messages.ids cimport hash_id
from snowstream.messages.limits cimport MAX_CANDIDATES, MAX_ID_BYTES, MAX_LABEL_BYTES, MAX_WEIGHT
from snowstream.messages.tape cimport (
    BINARY, LIST, NUMBER_TEXT_BYTES, REAL, STRING, Span, describe, is_container, is_missing,
    is_number, scalar_text,
)

from contextlib import suppress

from snowstream.errors import Rejected

cdef enum:
    LABEL_CACHE_SLOTS = 4096

# A label that was met before costs no new string, and keeps its hash for the learner's look-up.
cdef list label_cache = [""] * LABEL_CACHE_SLOTS


cdef int set_id(Message message, const Node* node) except -1:
    cdef char[NUMBER_TEXT_BYTES] buffer
    if is_container(node):
        raise Rejected(
            "bad_id",
            f"the id is {describe(node)}, but must be text or a number. "
            "Mend it, or point input.id at another path.",
        )
    cdef Span text = scalar_text(node, buffer)
    if text.length > MAX_ID_BYTES:
        raise Rejected("bad_id", f"the id has over {<int>MAX_ID_BYTES:,} bytes. Shorten it.")
    message.id_start = message.add_text(text.start, text.length)
    message.id_length = text.length
    message.id_hash, message.has_id = hash_id(text.start, text.length), True
    return 0


cdef int set_weight(Message message, const Node* node) except -1:
    cdef double weight = node.number if is_number(node) else NAN
    if node.kind == STRING:
        with suppress(ValueError):
            weight = float(node.text[:node.length])
    if not 0 <= weight <= MAX_WEIGHT:
        raise Rejected(
            "bad_weight",
            f"the weight is {describe(node) if isnan(weight) else weight}, but must be a number "
            f"from 0 to {<int>MAX_WEIGHT:,}. Mend it, or check the path of `weight`.",
        )
    # As a waiting example keeps it, so that a late label teaches the same.
    message.weight, message.has_weight = <float>weight, True
    return 0


cdef str read_label(const Node* node):
    cdef char[NUMBER_TEXT_BYTES] buffer
    if is_container(node) or node.kind == BINARY or node.kind == REAL and isinf(node.number):
        raise Rejected(
            "bad_label",
            f"a label is {'infinite' if node.kind == REAL else describe(node)}, but must be text, "
            'a number or a boolean. Send one class, such as "spam".',
        )
    cdef Span text = _without_outer_spaces(scalar_text(node, buffer))
    if text.length > MAX_LABEL_BYTES:
        raise Rejected("bad_label", f"a label has over {<int>MAX_LABEL_BYTES} bytes. Shorten it.")
    cdef size_t slot = hash_path(text.start, text.length) % LABEL_CACHE_SLOTS
    cdef Py_ssize_t cached_length
    cdef const char* cached = PyUnicode_AsUTF8AndSize(label_cache[slot], &cached_length)
    if <size_t>cached_length != text.length or memcmp(cached, text.start, text.length):
        label_cache[slot] = text.start[:text.length].decode()
    return label_cache[slot]


cdef inline Span _without_outer_spaces(Span text) noexcept nogil:
    """A stray space must not make a new class, though a space alone may be one."""
    while text.length > 1 and text.start[0] == c' ':
        text = Span(text.start + 1, text.length - 1)
    while text.length > 1 and text.start[text.length - 1] == c' ':
        text.length -= 1
    return text


cdef list read_candidates(const Node* node, dict label_map):
    """Distinct labels, or None where the list names none."""
    if node.kind != LIST:
        raise Rejected(
            "bad_candidates",
            f"the candidates are {describe(node)}, but must be a list of labels, such as "
            '["spam", "ham"]. If that key is an ordinary field, set input.candidates to null.',
        )
    if node.length > MAX_CANDIDATES:
        raise Rejected(
            "bad_candidates", f"there are over {<int>MAX_CANDIDATES:,} candidates. Send fewer."
        )
    cdef dict labels = {}
    cdef const Node* item = node + 1
    while item < node + node.size:
        if not is_missing(item):
            label = read_label(item)
            labels[label_map.get(label, label)] = None
        item += item.size
    labels.pop(None, None)
    return list(labels) if labels else None
