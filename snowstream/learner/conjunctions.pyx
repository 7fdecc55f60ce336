# cython: cdivision=True
"""What the forest's answer rests on: a path in a tree is a conjunction of tests.

The trees keep no counts. So some recent rows are sent down each of the example's paths, and a
test's effect is the change in their mean target.
"""

from libc.math cimport INFINITY
from libc.stdint cimport uint8_t, uint16_t
from libc.string cimport memcpy

from snowstream.learner.arithmetic cimport ABSENT
from snowstream.learner.example cimport Example, Feature, Field
from snowstream.learner.forest cimport Forest
from snowstream.learner.tree cimport Node, Tree, is_leaf
from snowstream.learner.window cimport (
    CATEGORY, HOUR, MAX_COLUMNS, Cell, Outcome, Window, passes, row_count, slot_of,
)

from collections import namedtuple

Conjunction = namedtuple("Conjunction", ["tests", "share", "rival_share"])

cdef enum:
    LABEL_ROWS = 128  # For each of the two labels.
    MAX_ROWS = 2 * LABEL_ROWS
    MAX_TESTED_COLUMNS = 4
    MAX_CONJUNCTIONS = 3


cdef struct Row:
    const float* values
    float target


cdef class Paths:
    """The paths of the example that the forest looked up last, and rows to judge them by."""

    cdef Forest forest
    cdef Example example
    cdef Row rows[MAX_ROWS]
    cdef size_t count

    @staticmethod
    def between_labels(Forest forest, Example example, size_t label, size_t rival):
        """The last rows of the label have the target 1, and those of its rival -1."""
        cdef Paths paths = Paths()
        cdef size_t[2] found = [0, 0]
        cdef size_t age, side
        cdef Outcome outcome
        paths.forest, paths.example = forest, example
        for age in range(row_count(forest.window)):
            outcome = forest.window.outcomes[slot_of(forest.window, age)]
            side = outcome.target == rival
            if outcome.weight and (side or outcome.target == label) and found[side] < LABEL_ROWS:
                found[side] += 1
                paths.add(age, -1 if side else 1)
                if paths.count == MAX_ROWS:
                    break
        return paths

    @staticmethod
    def of_number(Forest forest, Example example):
        """The last rows have their numbers less the mean as targets."""
        cdef Paths paths = Paths()
        cdef size_t age
        paths.forest, paths.example = forest, example
        for age in range(min(row_count(forest.window), <size_t>MAX_ROWS)):
            paths.add(age, forest.window.outcomes[slot_of(forest.window, age)].target)
        cdef double mean = mean_target(paths.rows, paths.count) * (paths.count + 1) / paths.count
        for age in range(paths.count):
            paths.rows[age].target -= mean
        return paths

    cdef void add(self, size_t age, float target) noexcept:
        cdef Window window = self.forest.window
        self.rows[self.count] = Row(window.values + slot_of(window, age) * window.stride, target)
        self.count += 1

    def effects(self):
        """By the path of each field that the example has: its tests' effects, over the trees."""
        cdef double[MAX_COLUMNS] totals
        cdef Row[MAX_ROWS] rows
        cdef Window window = self.forest.window
        cdef size_t i, count
        cdef double mean, before, first = mean_target(self.rows, self.count)
        cdef Tree tree
        cdef Node node
        for i in range(MAX_COLUMNS):
            totals[i] = 0
        for tree in self.forest.trees:
            memcpy(rows, self.rows, self.count * sizeof(Row))
            node, count, mean = tree.nodes[0], self.count, first
            while not is_leaf(node) and (count := keep_alike(window, node, rows, count)) > 1:
                before, mean = mean, mean_target(rows, count)
                totals[<uint8_t>node.link] += (mean - before) / len(self.forest.trees)
                node = next_node(window, tree, node)
        effects = {}
        for i in range(window.cell_count):
            if window.cells[i].column >= 0 and totals[window.cells[i].column]:
                path = self.path_of(window.cells + i)
                effects[path] = effects.get(path, 0) + totals[window.cells[i].column]
        return effects

    def conjunctions(self):
        """The starts of paths that best tell the label's rows from its rival's, best first."""
        cdef Tree tree
        best = {}  # For each set of columns.
        for tree in self.forest.trees:
            for bounds in self.starts(tree):
                share, rival_share = self.shares(bounds)
                # Of two that do as well, the shorter is better.
                merit = share * share / (share + 4 * rival_share + 0.01) - 0.01 * len(bounds)
                columns = frozenset(bounds)
                if share > rival_share and merit > best.get(columns, (-1,))[0]:
                    best[columns] = merit, bounds, share, rival_share
        chosen, found = [], []
        for columns in sorted(best, key=lambda columns: -best[columns][0]):
            if len(found) < MAX_CONJUNCTIONS and not any([x <= columns for x in chosen]):
                _, bounds, share, rival_share = best[columns]
                tests = [self.describe(at, low, high) for at, (low, high) in bounds.items()]
                chosen.append(columns)
                found.append(Conjunction(tests, share, rival_share))
        return found

    cdef list starts(self, Tree tree):
        """For each start of the path, the bounds (low, high] that it puts on columns.

        A category is bound to the example's own value, since no other's name is kept. Tests of a
        missing value are passed over.
        """
        cdef Window window = self.forest.window
        cdef Node node = tree.nodes[0]
        cdef float value
        bounds, starts = {}, []
        while not is_leaf(node):
            column = <uint8_t>node.link
            value = window.row[<uint8_t>node.link]
            if column not in bounds and len(bounds) == MAX_TESTED_COLUMNS:
                break
            if value != ABSENT:
                low, high = bounds.get(column, (ABSENT, INFINITY))
                if window.columns[column].kind == CATEGORY:
                    low, high = value - 1, value
                elif value <= node.content.cut:
                    high = min(high, node.content.cut)
                else:
                    low = max(low, node.content.cut)
                bounds = bounds | {column: (low, high)}
                starts.append(bounds)
            node = next_node(window, tree, node)
        return starts

    cdef tuple shares(self, dict bounds):
        cdef size_t i, column, side
        cdef float low, high
        cdef uint8_t[MAX_ROWS] meets
        cdef double[2] met = [0, 0], total = [0, 0]
        for i in range(self.count):
            meets[i] = True
        for column, (low, high) in bounds.items():
            for i in range(self.count):
                meets[i] &= low < self.rows[i].values[column] <= high
        for i in range(self.count):
            side = self.rows[i].target < 0
            met[side] += meets[i]
            total[side] += 1
        return met[0] / max(total[0], 1.0), met[1] / max(total[1], 1.0)

    cdef str describe(self, int column, double low, double high):
        cdef Cell* cell = self.forest.window.cells
        while cell.column != column:
            cell += 1
        name = self.path_of(cell) + " (hour)" * (cell.kind == HOUR)
        if cell.kind == CATEGORY:
            return f"{name} = {self.category_of(cell)}"
        if high == INFINITY:
            return f"{name} is given" if low == ABSENT else f"{name} > {low:.6g}"
        return f"{name} <= {high:.6g}" if low == ABSENT else f"{low:.6g} < {name} <= {high:.6g}"

    cdef str path_of(self, const Cell* cell):
        cdef Field* field = self.example.fields + cell.field
        return self.text(field.path_start, field.path_length)

    cdef str category_of(self, const Cell* cell):
        cdef Feature* feature = self.example.features + cell.feature
        return self.text(feature.token_start + 1, feature.token_length - 1)

    cdef str text(self, size_t start, size_t length):
        return self.example.text[start : start + length].decode("utf-8", "replace")


cdef inline Node next_node(Window window, Tree tree, Node node) noexcept:
    return tree.nodes[(node.link >> 8) + passes_test(window, node, window.row)]


cdef inline bint passes_test(Window window, Node node, const float* values) noexcept:
    cdef uint8_t column = <uint8_t>node.link
    return passes(values[column], node.content.cut, window.reaches[column])


cdef inline size_t keep_alike(Window window, Node node, Row* rows, size_t count) noexcept:
    """Keeps the rows that go the example's way at the node, and returns how many."""
    cdef size_t i, kept = 0
    cdef bint way = passes_test(window, node, window.row)
    for i in range(count):
        rows[kept] = rows[i]
        kept += passes_test(window, node, rows[i].values) == way
    return kept


cdef inline double mean_target(const Row* rows, size_t count) noexcept:
    """Shrunk a little towards 0, so that a few rows say less."""
    cdef size_t i
    cdef double total = 0
    for i in range(count):
        total += rows[i].target
    return total / (count + 1)
