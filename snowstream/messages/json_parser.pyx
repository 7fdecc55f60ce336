"""Strict JSON, plus NaN and Infinity as Python writes them, onto a tape.

Each function takes the place where its part starts and returns the place after it. The NUL that
ends every bytes object stops each scan, since no rule accepts it.
"""

from libc.math cimport INFINITY, NAN
from libc.stdint cimport uint32_t, uint64_t
from libc.string cimport memcpy, strlen, strncmp

from snowstream.learner.hashing cimport load_little_endian
from snowstream.messages.decimals cimport parse_number
from snowstream.messages.limits cimport MAX_DEPTH
from snowstream.messages.tape cimport BOOLEAN, LIST, MAP, NULL_VALUE, REAL, STRING, Kind, Node
from snowstream.messages.utf8 cimport (
    encode_character, hex_value, is_space, trailing_zeros, valid_character_length
)

from snowstream.errors import Rejected

ctypedef const char* Place

_ESCAPES = dict(zip(b'"\\/bfnrt', b'"\\/\b\f\n\r\t'))

# What each byte stands for after a backslash; 0 if nothing.
cdef char[256] ESCAPED = [_ESCAPES.get(byte, 0) for byte in range(256)]


cdef int parse_json(Tape tape, size_t start) except -1:
    cdef Place at = <Place>tape.source + start, end = <Place>tape.source + len(tape.source)
    at = _skip_space(_value(tape, at, end, 0))
    if at != end:
        _expected(tape, at, "the end, since a message is one object")
    return 0


cdef Place _expected(Tape tape, Place at, str what) except NULL:
    offset = at - <Place>tape.source
    found = "it ends" if offset == len(tape.source) else f"got {at[:1].decode('latin-1')!a}"
    raise Rejected("bad_json", f"invalid JSON at byte {offset + 1}: expected {what}, but {found}.")


cdef inline Place _skip_space(Place at) noexcept nogil:
    while at[0] <= c' ' and is_space(at[0]):
        at += 1
    return at


cdef inline Place _value(Tape tape, Place at, Place end, int depth) except NULL:
    cdef Node* node = tape.add()
    if at[0] == c'"':
        return _string(tape, at + 1, end, node)
    if at[0] == c'{' or at[0] == c'[':
        return _container(tape, at, end, node, depth + 1)
    cdef Place after = parse_number(at, node)
    return after if after != NULL else _literal(tape, at, node)


cdef Place _container(Tape tape, Place at, Place end, Node* node, int depth) except NULL:
    if depth > MAX_DEPTH:
        tape.reject_depth()
    cdef bint is_map = at[0] == c'{'
    cdef char closer = c'}' if is_map else c']'
    cdef uint32_t count = 0
    at = _skip_space(at + 1)
    while at[0] != closer:
        if count:
            if at[0] != c',':
                _expected(tape, at, "',' or '}'" if is_map else "',' or ']'")
            at = _skip_space(at + 1)
        if is_map:
            at = _key(tape, at, end)
        at = _skip_space(_value(tape, at, end, depth))
        count += 1
    node.kind = MAP if is_map else LIST
    node.length = count
    node.size = tape.nodes + tape.node_count - node
    return at + 1


cdef inline Place _key(Tape tape, Place at, Place end) except NULL:
    if at[0] != c'"':
        _expected(tape, at, "a key in double quotes")
    at = _skip_space(_string(tape, at + 1, end, tape.add()))
    if at[0] != c':':
        _expected(tape, at, "':'")
    return _skip_space(at + 1)


cdef Place _literal(Tape tape, Place at, Node* node) except NULL:
    if not (
        _matches(at, node, "null", NULL_VALUE, 0)
        or _matches(at, node, "true", BOOLEAN, 0)
        or _matches(at, node, "false", BOOLEAN, 0)
        or _matches(at, node, "NaN", REAL, NAN)
        or _matches(at, node, "Infinity", REAL, INFINITY)
        or _matches(at, node, "-Infinity", REAL, -INFINITY)
    ):
        _expected(tape, at, "a value")
    return at + node.length


cdef inline bint _matches(Place at, Node* node, Place word, Kind kind, double number) noexcept:
    node[0] = Node(word, number, strlen(word), 1, kind)
    return strncmp(at, word, node.length) == 0


cdef inline Place _string(Tape tape, Place at, Place end, Node* node) except NULL:
    node.kind = STRING
    node.text = at
    at = _skip_ascii(at, end)
    if at[0] != c'"':
        return _rest_of_string(tape, at, end, node)
    node.length = at - node.text
    return at + 1


cdef inline Place _skip_ascii(Place at, Place end) noexcept nogil:
    """To the next quote, backslash, control character or byte beyond ASCII, eight at a time."""
    cdef uint64_t word, stops, ones = 0x0101010101010101ULL
    while at + 8 <= end:
        word = load_little_endian(at)
        stops = (word ^ ones * 0x22) - ones | (word ^ ones * 0x5C) - ones | word - ones * 0x20
        stops = (stops | word) & ones * 0x80
        if stops:
            return at + (trailing_zeros(stops) >> 3)
        at += 8
    while <signed char>at[0] >= 0x20 and at[0] != c'"' and at[0] != c'\\':
        at += 1
    return at


cdef Place _rest_of_string(Tape tape, Place at, Place end, Node* node) except NULL:
    """Copies a string that is not plain ASCII to the scratch, with its escapes undone."""
    cdef Place run = node.text
    cdef char* out = tape.scratch + tape.scratch_used
    cdef size_t length
    node.text = out
    while True:
        if <unsigned char>at[0] >= 0x80:
            length = valid_character_length(at, end - at)
            if length == 0:
                raise Rejected(
                    "bad_utf8",
                    f"byte {at - <Place>tape.source + 1} is not UTF-8. Encode the text as UTF-8.",
                )
            tape.is_ascii = False
            at = _skip_ascii(at + length, end)
            continue
        memcpy(out, run, at - run)
        out += at - run
        if at[0] == c'"':
            node.length = out - node.text
            tape.scratch_used += node.length
            return at + 1
        if at[0] != c'\\':
            _expected(tape, at, "a closing quote, with any control character escaped")
        run = _escape(tape, at + 1, &out)
        at = _skip_ascii(run, end)


cdef inline Place _escape(Tape tape, Place at, char** out) except NULL:
    if at[0] == c'u':
        return _unicode_escape(tape, at + 1, out)
    out[0][0] = ESCAPED[<unsigned char>at[0]]
    if out[0][0] == 0:
        _expected(tape, at, "an escape such as \\n or \\u00e9")
    out[0] += 1
    return at + 1


cdef Place _unicode_escape(Tape tape, Place at, char** out) except NULL:
    cdef int low, code = _hex4(at)
    if code < 0:
        _expected(tape, at, "four hexadecimal digits")
    at += 4
    if 0xD800 <= code < 0xDC00 and at[0] == c'\\' and at[1] == c'u':
        low = _hex4(at + 2)
        if 0xDC00 <= low <= 0xDFFF:
            code = 0x10000 + ((code - 0xD800) << 10) + (low - 0xDC00)
            at += 6
    if 0xD800 <= code <= 0xDFFF:
        code = 0xFFFD  # Half a pair, as when a text was cut inside an emoji.
    tape.is_ascii = False
    out[0] += encode_character(code, out[0])
    return at


cdef int _hex4(Place at) noexcept nogil:
    cdef int i, code = 0
    for i in range(4):
        if hex_value(at[i]) < 0:
            return -1
        code = code << 4 | hex_value(at[i])
    return code
