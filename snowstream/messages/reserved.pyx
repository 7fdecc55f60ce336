"""The values of the id, the label, the weight and the candidates."""

from cpython.unicode cimport PyUnicode_AsUTF8AndSize
from libc.math cimport NAN, isinf, isnan
from libc.string cimport memcmp

from snowstream.learner.hashing cimport hash_path
from snowstream.messages.ids cimport hash_id
from snowstream.messages.json_parser cimport parse_json
from snowstream.messages.limits cimport (
    MAX_CANDIDATES, MAX_ID_BYTES, MAX_LABEL_BYTES, MAX_TAGS, MAX_WEIGHT
)
from snowstream.messages.tape cimport (
    BINARY, LIST, NUMBER_TEXT_BYTES, REAL, STRING, Span, Tape, describe, is_container,
    is_missing, is_number, scalar_text,
)

import re
from contextlib import suppress

from snowstream.errors import Rejected
from snowstream.learner.settings import MAX_QUANTITY
from snowstream.messages.targets import number_in

cdef enum:
    LABEL_CACHE_SLOTS = 4096

# A label that was met before costs no new string, and keeps its hash for the learner's look-up.
cdef list label_cache = [""] * LABEL_CACHE_SLOTS

cdef double max_quantity = MAX_QUANTITY
cdef object split_tags = re.compile(b"[,;|]").split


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


cdef str read_class(const Node* node, dict label_map):
    if node.kind == LIST:
        raise Rejected(
            "bad_label",
            "a label is a list, but must be text, a number or a boolean. Send one class, such as "
            '"spam". To predict lists, set input.task, or the target\'s task, to tags.',
        )
    cdef str label = read_label(node)
    return label_map.get(label, label) if label_map else label


cdef tuple read_tags(const Node* node, dict label_map):
    """From a list, a string that holds one in JSON, or a string such as "a, b" or "a|b"."""
    cdef const Node* item = node + 1
    cdef Node part
    cdef list tags = []
    if node.kind == LIST:
        while item < node + node.size:
            if not is_missing(item):
                tags.append(read_label(item))
            item += item.size
    elif node.kind != STRING:
        tags.append(read_label(node))
    elif (text := node.text[:node.length].strip()).startswith((b"[", b"{")):
        return _read_tags_in_json(text, label_map)
    else:
        for text in filter(None, map(bytes.strip, split_tags(text))):
            part = Node(<bytes>text, 0, len(text), 1, STRING)
            tags.append(read_label(&part))
    if len(tags) > MAX_TAGS:
        raise Rejected("bad_label", f"there are over {<int>MAX_TAGS:,} tags. Send fewer.")
    if label_map:
        tags = [new for tag in tags if (new := label_map.get(tag, tag)) is not None]
    return tuple(sorted(set(tags)) if len(tags) > 1 else tags)


cdef tuple _read_tags_in_json(bytes text, dict label_map):
    cdef Tape tape = Tape()
    tape.start(text)
    with suppress(Rejected):
        parse_json(tape, 0)
        if tape.nodes.kind == LIST:
            tape.compose_accents()
            text = None
    if text is not None:
        raise Rejected(
            "bad_label",
            'the tags are text that opens with a bracket, and is no list in JSON. Send ["a", "b"].',
        )
    return read_tags(tape.nodes, label_map)


cdef object read_number(const Node* node, dict label_map):
    """The map goes by the value's text, so that it can take out a placeholder such as -1."""
    if label_map and (is_number(node) or node.kind == STRING) and (
        (text := read_label(node)) in label_map
    ):
        if label_map[text] is None:
            return None
        number = number_in(label_map[text])
    elif is_number(node):
        number = node.number if abs(node.number) <= max_quantity else None
    else:
        number = number_in(node.text[:node.length].decode()) if node.kind == STRING else None
    if number is None:
        raise Rejected(
            "bad_label",
            f"a label is {node.number if is_number(node) else describe(node)}, but `task: number` "
            f"needs a number within ±{MAX_QUANTITY:g}, such as 4.5. Mend it, or map it to null.",
        )
    return number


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
