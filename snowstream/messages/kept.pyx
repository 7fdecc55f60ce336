"""The form in which an example is kept for its label: only the values that the model reads.

They are kept as values, not as features, so that later settings and rules can read them anew. A
node is its kind in one byte, and then a number's 8 bytes and a text's length and bytes, where it
has those. The items of a list or a map follow it, up to END. JSON in a string is kept as
the list or map that it holds, so that what is ignored in it is left out too.
"""

cimport cython
from cpython.mem cimport PyMem_Free
from libc.stdint cimport uint32_t
from libc.string cimport memcpy, memset

from snowstream.messages.buffers cimport reserve
from snowstream.messages.limits cimport MAX_DEPTH
from snowstream.messages.rules cimport CANDIDATES
from snowstream.messages.tape cimport (
    LIST, MAP, NULL_VALUE, REAL, Kind, followed, is_container, is_missing, is_number,
)
from snowstream.messages.utf8 cimport is_ascii, is_utf8

from snowstream.errors import Rejected

ctypedef const unsigned char* Place

cdef enum:
    END = 0xFF
    # In place of a length, this says that 4 bytes hold it.
    LONG_TEXT = 0xFF
    MAX_NODE_BYTES = 14  # But for its text.

# They stand for the items of a list that are not read, since its shape decides how the rest is.
cdef Node NOTHING = Node(NULL, 0, 0, 1, NULL_VALUE), SOME_NUMBER = Node(NULL, 0.5, 0, 1, REAL)


@cython.final
cdef class KeptWriter:
    """Writes the message that a reader has just read, less all that gave no feature."""

    def __dealloc__(self):
        PyMem_Free(self.data)
        PyMem_Free(self.is_read)

    cdef bytes write(self, Tape tape, Walker walker, Message message):
        cdef size_t i, field = 0
        cdef const Node* candidates = walker.reserved[<int>CANDIDATES]
        reserve(&self.is_read, &self.mark_capacity, tape.node_count, 1)
        memset(self.is_read, 0, tape.node_count)
        self.root, self.used = tape.nodes, 0
        for leaf in walker.fields.items[:walker.fields.count]:  # Both are in the order of keys.
            while field < message.first_reading_count and (
                message.fields[field].is_strengths or message.fields[field].key < leaf.key
            ):
                field += 1
            if field < message.first_reading_count and message.fields[field].key == leaf.key:
                self.is_read[leaf.value - self.root] = True
        for leaf in walker.strengths.items[:walker.strengths.count]:
            self.is_read[leaf.value - self.root] = True
        if candidates:
            self.is_read[candidates - self.root] = True
        self._map(self.root)
        return self.data[:self.used]

    cdef bint _value(self, const Node* node) except -1:
        """Returns whether any of it is read. If not, the caller may take it back."""
        if node.kind == MAP:
            return self._map(followed(node))
        if node.kind == LIST:
            return self._list(followed(node))
        if self.is_read[node - self.root]:
            self._scalar(node)
        return self.is_read[node - self.root]

    cdef bint _map(self, const Node* node) except -1:
        cdef const Node* key = node + 1
        cdef size_t start
        cdef bint has_any = False
        put_byte(self, MAP)
        while key < node + node.size:
            start = self.used
            self._scalar(key)
            if self._value(key + 1):
                has_any = True
            else:
                self.used = start
            key += 1 + key[1].size
        put_byte(self, END)
        return has_any

    cdef bint _list(self, const Node* node) except -1:
        cdef const Node* item = node + 1
        cdef bint is_whole = self.is_read[node - self.root], has_any = is_whole
        put_byte(self, LIST)
        cdef size_t start = self.used
        while item < node + node.size:
            if is_container(item) or self.is_read[item - self.root]:
                has_any |= self._value(item)
            elif is_whole:
                self._scalar(item)
            else:
                self._scalar(&SOME_NUMBER if is_number(item) and not is_missing(item) else &NOTHING)
            item += item.size
        if not has_any:  # Its stand-ins might be read by position, where its own items were not.
            self.used = start
        put_byte(self, END)
        return has_any

    cdef int _scalar(self, const Node* node) except -1:
        cdef bint has_text = node.kind != REAL and node.kind != NULL_VALUE
        reserve(&self.data, &self.capacity, self.used + MAX_NODE_BYTES + has_text * node.length, 1)
        cdef char* out = self.data + self.used
        out[0] = <char>node.kind
        out += 1
        if is_number(node):
            memcpy(out, &node.number, 8)
            out += 8
        if has_text:
            out[0] = <char>min(node.length, <uint32_t>LONG_TEXT)
            out += 1
            if node.length >= LONG_TEXT:
                memcpy(out, &node.length, 4)
                out += 4
            memcpy(out, node.text, node.length)
            out += node.length
        self.used = out - self.data
        return 0


cdef inline int put_byte(KeptWriter writer, int byte) except -1:
    reserve(&writer.data, &writer.capacity, writer.used + 1, 1)
    writer.data[writer.used] = <char>byte
    writer.used += 1
    return 0


cdef int parse_kept(Tape tape) except -1:
    """It comes from a snapshot, so nothing in it is trusted."""
    cdef Place start = tape.source
    cdef Place end = start + len(tape.source)
    require(parse_node(tape, start, end, 0) == end and tape.nodes.kind == MAP)
    return 0


cdef inline int require(bint holds) except -1:
    if not holds:
        raise Rejected("bad_value", "a waiting example is damaged.")
    return 0


cdef Place parse_node(Tape tape, Place at, Place end, int depth) except NULL:
    require(at < end and at[0] <= MAP)
    cdef Node* node = tape.add()
    node.kind, node.length = <Kind>at[0], 0
    at += 1
    if is_container(node):
        return parse_items(tape, node, at, end, depth + 1)
    if is_number(node):
        require(end - at >= 8)
        memcpy(&node.number, at, 8)
        at += 8
    if node.kind == REAL or node.kind == NULL_VALUE:
        return at
    require(at < end)
    node.length = at[0]
    at += 1
    if node.length == LONG_TEXT:
        require(end - at >= 4)
        memcpy(&node.length, at, 4)
        at += 4
    require(end - at >= node.length)
    node.text = <const char*>at
    require(is_ascii(node.text, node.length) or is_utf8(node.text, node.length))
    return at + node.length


cdef Place parse_items(Tape tape, Node* node, Place at, Place end, int depth) except NULL:
    require(depth <= MAX_DEPTH)
    while at < end and at[0] != END:
        if node.kind == MAP:
            require(at[0] != NULL_VALUE and at[0] != REAL and at[0] < LIST)
            at = parse_node(tape, at, end, depth)
        at = parse_node(tape, at, end, depth)
        node.length += 1
    require(at < end)
    node.size = tape.nodes + tape.node_count - node
    return at + 1
