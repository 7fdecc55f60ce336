# cython: cdivision=True
"""A randomised tree over the window's rows. A leaf keeps its rows, and splits when they differ."""

cimport cython
from libc.math cimport isnan
from libc.string cimport memcpy

from snowstream.learner.splits cimport Split
from snowstream.learner.window cimport Outcome, passes, row_count, slot_of

cdef enum:
    MIN_SPLIT_ROWS = 4
    # A field that only rises, such as a time, would make a chain.
    MAX_DEPTH = 48


@cython.final
cdef class Tree:
    """It is planted on many rows at once, and then grows at its leaves."""

    def __init__(self, Splitter splitter):
        self.window, self.splitter = splitter.window, splitter
        self._nodes, self._older = Array(), Array()

    cdef int plant(self, uint16_t* slots, size_t count) except -1 nogil:
        """The oldest slot comes first. As many again must follow the slots, as scratch."""
        self.node_count = self._nodes.size = self._older.size = 0
        fit(self, 1)
        return grow(self, 0, 0, slots, count, slots + count)

    cdef int add_newest(self, size_t leaf) except -1 nogil:
        """Puts the window's newest row into the leaf, which must be its own."""
        cdef uint16_t[2 * MAX_LEAF_ROWS] slots
        cdef size_t i, slot = slot_of(self.window, 0)
        if slot * sizeof(uint16_t) >= self._older.size:
            fit(self, 0)
        cdef Rows* rows = &self.nodes[leaf].content.rows
        cdef Outcome* outcomes = self.window.outcomes
        if rows.count and not rows.wait and outcomes[rows.newest].target != outcomes[slot].target:
            rows.wait = 1
        self.older[slot], rows.newest = rows.newest, slot
        rows.count += rows.count < MAX_LEAF_ROWS
        if rows.wait != 1 or rows.count < MIN_SPLIT_ROWS:
            rows.wait -= rows.wait > 1
            return 0
        for i in reversed(range(rows.count)):
            slots[i], slot = slot, self.older[slot]
        return grow(self, leaf, self.nodes[leaf].link >> 8, slots, rows.count, slots + rows.count)

    def dump(self):
        yield self._nodes.dump()
        yield self._older.dump()

    def load(self, nodes, older):
        """Takes the pieces that `dump` gave. The window must have been loaded."""
        cdef size_t i, rows = row_count(self.window)
        cdef Node node
        fit(self, max(len(nodes) // sizeof(Node), 1))
        self._nodes.load(nodes)
        self._older.load(older)
        cdef bint is_sound = True
        for i in range(rows):
            is_sound &= self.older[i] < rows
        for i in range(self.node_count):
            node = self.nodes[i]
            if is_leaf(node):
                is_sound &= node.content.rows.newest < rows
                is_sound &= node.content.rows.count <= MAX_LEAF_ROWS
            else:
                is_sound &= <uint8_t>node.link < self.window.extent.column_count
                is_sound &= i < node.link >> 8 < self.node_count - 1 and not isnan(node.content.cut)
        if not is_sound:
            raise ValueError("a tree is malformed")


cdef inline int fit(Tree tree, size_t new_nodes) except -1 nogil:
    tree.node_count += new_nodes
    tree.nodes = <Node*>tree._nodes.fit(tree.node_count * sizeof(Node))
    tree.older = <uint16_t*>tree._older.fit(row_count(tree.window) * sizeof(uint16_t))
    return 0


cdef int grow(
    Tree tree, size_t at, size_t depth, uint16_t* slots, size_t count, uint16_t* scratch
) except -1 nogil:
    cdef Split split = Split(0, -1)
    if count >= MIN_SPLIT_ROWS and depth < MAX_DEPTH and not is_pure(tree.window, slots, count):
        split = tree.splitter.choose(slots, count)
    if split.column < 0:
        make_leaf(tree, at, depth, slots, count)
        return 0
    cdef size_t first = tree.node_count
    cdef size_t failed = partition(tree.window, split, slots, count, scratch)
    tree.node_count += 2
    tree.nodes = <Node*>tree._nodes.fit(tree.node_count * sizeof(Node))
    tree.nodes[at].content.cut, tree.nodes[at].link = split.cut, first << 8 | split.column
    grow(tree, first, depth + 1, slots, failed, scratch)
    return grow(tree, first + 1, depth + 1, slots + failed, count - failed, scratch)


cdef inline bint is_pure(Window window, const uint16_t* slots, size_t count) noexcept nogil:
    cdef size_t i
    for i in range(1, count):
        if window.outcomes[slots[i]].target != window.outcomes[slots[0]].target:
            return False
    return True


cdef inline size_t partition(
    Window window, Split split, uint16_t* slots, size_t count, uint16_t* scratch
) noexcept nogil:
    """Moves the rows that fail the test to the front, in order, and returns how many they are."""
    cdef size_t i, failed = 0, passed = 0, stride = window.stride
    cdef const float* values = window.values + split.column
    cdef float reach = window.reaches[split.column]
    cdef uint16_t slot
    cdef size_t has_passed
    for i in range(count):
        slot = slots[i]
        has_passed = passes(values[slot * stride], split.cut, reach)
        slots[failed] = scratch[passed] = slot
        passed += has_passed
        failed += 1 - has_passed
    memcpy(slots + failed, scratch, passed * sizeof(uint16_t))
    return failed


cdef inline void make_leaf(
    Tree tree, size_t at, size_t depth, const uint16_t* slots, size_t count
) noexcept nogil:
    cdef size_t i, kept = min(count, <size_t>MAX_LEAF_ROWS)
    slots += count - kept
    for i in range(1, kept):
        tree.older[slots[i]] = slots[i - 1]
    cdef uint8_t wait = 0 if is_pure(tree.window, slots, kept) else kept // 2
    tree.nodes[at].content.rows = Rows(slots[kept - 1] if kept else 0, kept, wait)
    tree.nodes[at].link = depth << 8 | LEAF
