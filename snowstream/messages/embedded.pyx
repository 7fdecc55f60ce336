"""JSON in a string. Its nodes go to the end of the tape, and the string becomes a link to them."""

from libc.string cimport memcpy

from snowstream.messages.json_parser cimport parse_json
from snowstream.messages.limits cimport MAX_MESSAGE_BYTES
from snowstream.messages.strings cimport trimmed
from snowstream.messages.tape cimport STRING, Span

from snowstream.errors import Rejected

cdef enum:
    # Strings within such strings are copied once for each layer, so their sum needs a bound.
    MAX_EMBEDDED_BYTES = 2 * MAX_MESSAGE_BYTES


cdef bint unfold(Tape tape, Node* string) except -1:
    """Says whether it held an object or a list. One beyond JSON's limits rejects the message."""
    cdef Span text = trimmed(Span(string.text, string.length))
    if text.length < 2 or text.start[text.length - 1] != (c'}' if text.start[0] == c'{' else c']'):
        return False
    tape.embedded_bytes += text.length
    if tape.embedded_bytes > MAX_EMBEDDED_BYTES:
        raise Rejected(
            "too_large",
            f"the JSON in the message's strings has over {<int>MAX_EMBEDDED_BYTES:,} bytes, "
            "counting each layer. Send it as maps, not as strings.",
        )
    if tape.inner is None:
        tape.inner = Tape()
    tape.inner.start(text.start[:text.length])
    try:
        parse_json(tape.inner, 0)
    except Rejected as error:
        if error.kind != "bad_json":
            raise
        return False
    cdef Node* root = _append(tape, tape.inner)
    string[0] = Node(<const char*>root, 0, 1, 1, root.kind)
    return True


cdef Node* _append(Tape tape, Tape inner) except NULL:
    """No node moves: each stands for a byte of the message, for which `Tape.start` made room."""
    if tape.node_count + inner.node_count > tape.node_capacity:
        tape.reject_count()
    cdef Node* root = tape.nodes + tape.node_count
    cdef Node* node
    cdef bytes unescaped = inner.scratch[:inner.scratch_used]
    memcpy(root, inner.nodes, inner.node_count * sizeof(Node))
    for node in root[:inner.node_count]:
        if node.kind == STRING and inner.scratch <= node.text < inner.scratch + inner.scratch_used:
            node.text = <const char*>unescaped + (node.text - inner.scratch)
    tape.keep(inner.source)
    tape.keep(unescaped)
    tape.node_count += inner.node_count
    tape.is_ascii &= inner.is_ascii
    return root
