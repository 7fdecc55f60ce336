# cython: cdivision=True
"""What the forest's answer rests on: a path in a tree is a conjunction of tests.

The trees keep no counts. So some recent rows are sent down each of the example's paths, and a
test's effect is the change in their mean target.
"""

from libc.math cimport INFINITY
from libc.stdint cimport uint8_t
from libc.string cimport memcpy, memset

from snowstream.learner.arithmetic cimport (
    ABSENT, Quad, quad_between, quad_load, quad_of, quad_store, quad_sum,
)
from snowstream.learner.arrays cimport Array
from snowstream.learner.example cimport Feature
from snowstream.learner.forest cimport Forest
from snowstream.learner.tree cimport Node, Tree, is_leaf
from snowstream.learner.window cimport (
    CATEGORY, HOUR, MAX_COLUMNS, Cell, Outcome, Window, passes, row_count, slot_of,
)

from collections import namedtuple
from functools import reduce
from itertools import combinations
from operator import and_

Conjunction = namedtuple("Conjunction", ["tests", "share", "rival_share"])
# It holds for values above `low` and up to `high`, and for those rows.
Test = namedtuple("Test", ["column", "low", "high", "rows"])

# A conjunction is shown if this much more of the label's rows meet it than of its rival's.
cdef double MIN_LEAD = 0.1

cdef enum:
    LABEL_ROWS = 128  # For each of the two labels.
    MAX_ROWS = 2 * LABEL_ROWS
    MAX_TESTS = 4
    MAX_CONJUNCTIONS = 3


cdef struct Row:
    const float* values
    float target


cdef class Paths:
    """The paths of the example that the forest looked up last, and rows to judge them by."""

    cdef Forest forest
    cdef Row rows[MAX_ROWS]
    cdef size_t count

    @staticmethod
    def between_labels(Forest forest, size_t label, size_t rival):
        """The last rows of the label have the target 1, and those of its rival -1."""
        cdef Paths paths = Paths()
        cdef size_t[2] found = [0, 0]
        cdef size_t age, side
        cdef Outcome outcome
        paths.forest = forest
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
    def of_number(Forest forest):
        """The last rows have their numbers less the mean as targets."""
        cdef Paths paths = Paths()
        cdef size_t age
        paths.forest = forest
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
        """By each field's path, also a missing one's: its tests' effects, over the trees."""
        cdef Window window = self.forest.window
        cdef size_t i, width = window.extent.column_count
        cdef Array memory = Array()
        # By column, so that four rows are tested at once. Rows beyond `count` are never alike.
        cdef float* values = <float*>memory.fit((width + 2) * MAX_ROWS * sizeof(float))
        cdef float* targets = values + width * MAX_ROWS
        cdef float* all_rows = targets + <int>MAX_ROWS
        cdef float[MAX_ROWS] alike
        cdef double[MAX_COLUMNS] totals
        cdef double total, mean, first = mean_target(self.rows, self.count)
        cdef size_t count, column
        cdef Tree tree
        cdef Node node
        memset(totals, 0, sizeof(totals))
        for i in range(self.count):
            targets[i], all_rows[i] = self.rows[i].target, 1
            for column in range(width):
                values[column * MAX_ROWS + i] = self.rows[i].values[column]
        for tree in self.forest.trees:
            memcpy(alike, all_rows, sizeof(alike))
            node, mean = tree.nodes[0], first
            while not is_leaf(node):
                count = keep_alike(window, node, values, targets, alike, &total)
                if count <= 1:
                    break
                totals[<uint8_t>node.link] += (total / (count + 1) - mean) / len(self.forest.trees)
                node, mean = next_node(window, tree, node), total / (count + 1)
        effects = {}
        for i, path in enumerate(window.paths):
            if totals[i]:
                effects[path] = effects.get(path, 0) + totals[i]
        return effects

    def conjunctions(self):
        """Those of the paths' tests that best tell the label's rows from its rival's."""
        cdef size_t i
        own = sum([1 << <object>i for i in range(self.count) if self.rows[i].target > 0])
        judge = Judge(own, (1 << <object>self.count) - 1 - own)
        candidates = [judge.best_of(self.tests(tree)) for tree in self.forest.trees]
        chosen, found = [], []
        for tests in sorted(filter(None, candidates), key=judge.merit, reverse=True):
            bounds = {}
            for test in tests:
                low, high = bounds.get(test.column, (test.low, test.high))
                bounds[test.column] = max(low, test.low), min(high, test.high)
            share, rival_share = judge.shares(tests)
            if share > rival_share + MIN_LEAD and not any([x <= bounds.keys() for x in chosen]):
                chosen.append(bounds.keys())
                texts = [self.describe(at, low, high) for at, (low, high) in bounds.items()]
                found.append(Conjunction(texts, share, rival_share))
        return found[:MAX_CONJUNCTIONS]

    cdef list tests(self, Tree tree):
        """A category is bound to the example's own value, since no other's name is kept."""
        cdef Window window = self.forest.window
        cdef Node node = tree.nodes[0]
        cdef size_t i, column
        cdef float value, low, high
        tests = []
        while not is_leaf(node):
            column = <uint8_t>node.link
            value = window.row[column]
            if value == ABSENT:
                low, high = -INFINITY, ABSENT
            elif window.columns[column].kind == CATEGORY:
                low, high = value - 1, value
            elif value <= node.content.cut:
                low, high = ABSENT, node.content.cut
            else:
                low, high = node.content.cut, INFINITY
            rows = 0
            for i in range(self.count):
                if low < self.rows[i].values[column] <= high:
                    rows |= 1 << <object>i
            tests.append(Test(column, low, high, rows))
            node = next_node(window, tree, node)
        return tests

    cdef str describe(self, int column, double low, double high):
        cdef Window window = self.forest.window
        name = window.paths[column] + " (hour)" * (window.columns[column].kind == HOUR)
        if high == ABSENT:
            return f"{name} is missing"
        if window.columns[column].kind == CATEGORY:
            return f"{name} = {self.category_in(column)}"
        if high == INFINITY:
            return f"{name} is given" if low == ABSENT else f"{name} > {low:.6g}"
        return f"{name} <= {high:.6g}" if low == ABSENT else f"{low:.6g} < {name} <= {high:.6g}"

    cdef str category_in(self, int column):
        cdef Window window = self.forest.window
        cdef Cell* cell = window.cells
        while cell.column != column:
            cell += 1
        cdef const Feature* feature = window.features + cell.feature
        token = (window.text + feature.token_start)[1:feature.token_length]
        return token.decode("utf-8", "replace")


class Judge:
    """It rates conjunctions by the rows that meet them. A set of rows is the bits of an int."""

    def __init__(self, own, rivals):
        self.own, self.rivals = own, rivals

    def shares(self, tests):
        rows = reduce(and_, [test.rows for test in tests])
        sides = self.own, self.rivals
        return [(rows & side).bit_count() / max(side.bit_count(), 1) for side in sides]

    def merit(self, tests):
        """Of two that do about as well, the shorter is better."""
        share, rival_share = self.shares(tests)
        return share * share / (share + 4 * rival_share + 0.01) - 0.02 * len(tests)

    def best_of(self, tests):
        """It starts from the best one or two, since neither half of an exclusive or tells alone."""
        starts = [*combinations(tests, 1), *combinations(tests, 2)]
        best = max(starts, key=self.merit, default=())
        for _ in range(MAX_TESTS - len(best) if best else 0):
            best = max([best, *[(*best, test) for test in tests]], key=self.merit)
        return best


cdef inline Node next_node(Window window, Tree tree, Node node) noexcept:
    return tree.nodes[(node.link >> 8) + passes_test(window, node, window.row)]


cdef inline bint passes_test(Window window, Node node, const float* values) noexcept:
    cdef uint8_t column = <uint8_t>node.link
    return passes(values[column], node.content.cut, window.reaches[column])


cdef inline size_t keep_alike(
    Window window, Node node, const float* values, const float* targets, float* alike, double* total
) noexcept:
    """Zeroes the rows that do not go the example's way. Gives the others' number and total."""
    cdef size_t i, column = <uint8_t>node.link
    cdef bint way = passes_test(window, node, window.row)
    cdef Quad high = quad_of(node.content.cut), low = high - quad_of(window.reaches[column])
    cdef Quad kept, count = quad_of(0), sums = count
    values += column * MAX_ROWS
    for i in range(0, MAX_ROWS, 4):
        kept = quad_between(quad_load(values + i), low, high, quad_load(alike + i))
        kept = kept if way else quad_load(alike + i) - kept
        quad_store(alike + i, kept)
        count, sums = count + kept, sums + kept * quad_load(targets + i)
    total[0] = quad_sum(sums)
    return <size_t>quad_sum(count)


cdef inline double mean_target(const Row* rows, size_t count) noexcept:
    """Shrunk a little towards 0, so that a few rows say less."""
    cdef size_t i
    cdef double total = 0
    for i in range(count):
        total += rows[i].target
    return total / (count + 1)
