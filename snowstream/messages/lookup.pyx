"""A parsed message's values as Python's, of the types that both JSON and MessagePack can hold."""

from libc.math cimport isfinite
from libc.string cimport memcmp

from snowstream.messages.json_parser cimport parse_json
from snowstream.messages.tape cimport (
    BOOLEAN, INTEGER, LIST, MAP, NULL_VALUE, REAL, STRING, Span, Tape,
)

from contextlib import suppress

from snowstream.errors import Rejected

cdef enum:
    MAX_INTEGER_CHARACTERS = 20  # Of 64 bits.


cdef object plain_value(const Node* node):
    """NaN and infinity are None. Bytes, and whole numbers beyond 64 bits, are text."""
    if node.kind == MAP or node.kind == LIST:
        return _plain_items(node)
    if node.kind == NULL_VALUE:
        return None
    if node.kind == REAL:
        return node.number if isfinite(node.number) else None
    if node.kind == BOOLEAN:
        return node.text[0] == c't'
    cdef str text = node.text[:node.length].decode()
    if node.kind == INTEGER and node.length <= MAX_INTEGER_CHARACTERS:
        number = int(text)
        return number if -(2**63) <= number < 2**64 else text
    return text


cdef object _plain_items(const Node* node):
    cdef const Node* item = node + 1
    cdef list items = []
    cdef dict pairs = {}
    while item < node + node.size:
        if node.kind == MAP:
            pairs[item.text[:item.length].decode()] = plain_value(item + 1)
            item += 1
        else:
            items.append(plain_value(item))
        item += item.size
    return pairs if node.kind == MAP else items


cdef object value_at(const Node* root, bytes path):
    """None if there is none. A path that repeats, or leads through a list, gives a list."""
    cdef list found = []
    cdef bint is_list = _collect(root, Span(path, len(path)), found)
    if not found:
        return None
    return found if is_list or len(found) > 1 else found[0]


cdef bint _collect(const Node* node, Span path, list found) except -1:
    """Says whether the path led through a list."""
    if node.kind == STRING:
        return _collect_in_string(node, path, found)
    cdef const Node* item = node + 1
    cdef bint is_list = node.kind == LIST
    while item < node + node.size:
        if node.kind == MAP:
            is_list |= _collect_in_pair(item, path, found)
            item += 1
        else:
            _collect(item, path, found)
        item += item.size
    return is_list


cdef bint _collect_in_pair(const Node* key, Span path, list found) except -1:
    """As in a walk, a key with dots is taken as if it were nested."""
    cdef size_t length = key.length
    if memcmp(key.text, path.start, min(length, path.length)):
        return False
    if length == path.length:
        found.append(plain_value(key + 1))
    elif length < path.length and path.start[length] == c'.':
        return _collect(key + 1, Span(path.start + length + 1, path.length - length - 1), found)
    elif length > path.length and key.text[path.length] == c'.':
        if not (found and isinstance(found[-1], dict)):
            found.append({})
        found[-1][key.text[path.length + 1:length].decode()] = plain_value(key + 1)
    return False


cdef bint _collect_in_string(const Node* string, Span path, list found) except -1:
    cdef bytes text = string.text[:string.length].strip()
    cdef Tape tape = Tape()
    if text.startswith((b"{", b"[")):
        with suppress(Rejected):
            tape.start(text)
            parse_json(tape, 0)
            return _collect(tape.nodes, path, found)
    return False
