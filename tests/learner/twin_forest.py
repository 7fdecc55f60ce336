"""The forest in plain Python, for fewer examples than its window holds, each of weight 1."""

import math
import struct
from collections import Counter, defaultdict

from tests.learner.twin_rehearsal import random_bits

TREES = 32


def single(number):
    """Rounded to a 32-bit float."""
    return struct.unpack("f", struct.pack("f", number))[0]


MISSING = single(-1e30)


def below(bits, bound):
    return (bits & 0xFFFF) * bound >> 16


def cells_of(fields):
    """By path and kind."""
    cells = {}
    for field in fields:
        wholes = [token.startswith("=") for token in field["tokens"]]
        if field["number"] is not None:
            cells[field["path"], "number"] = single(field["number"])
        elif not field["strengths"] and wholes.count(True) == 1 and wholes[-1]:
            cells[field["path"], "category"] = field["keys"][-1] >> 40
    return cells


class Row(dict):
    label = number = None

    def __missing__(self, column):
        return MISSING

    def passes(self, column, cut):
        return self[column] == cut if column[1] == "category" else self[column] <= cut


def is_pure(rows):
    return len({row.label for row in rows}) < 2


class Node:
    def __init__(self, forest, rows, depth):
        self.forest, self.depth = forest, depth
        self.grow(rows)

    def grow(self, rows):
        may_split = len(rows) >= 4 and self.depth < 48 and not is_pure(rows)
        self.test = self.forest.choose(rows) if may_split else None
        if self.test:
            sides = [[x for x in rows if x.passes(*self.test) == way] for way in (False, True)]
            self.children = [Node(self.forest, side, self.depth + 1) for side in sides]
        else:
            self.rows = rows[-32:]
            self.wait = 0 if is_pure(self.rows) else len(self.rows) // 2

    def leaf(self, row):
        return self.children[row.passes(*self.test)].leaf(row) if self.test else self

    def add(self, row):
        if self.rows and not self.wait and self.rows[-1].label != row.label:
            self.wait = 1
        self.rows = [*self.rows, row][-32:]
        if self.wait == 1 and len(self.rows) >= 4:
            self.grow(self.rows)
        elif self.wait > 1:
            self.wait -= 1


class Forest:
    def __init__(self):
        self.rows, self.trees, self.is_open = [], [], {}
        self.draws = self.turn = self.due = self.calm_rows = self.run_rows = self.streak_rows = 0
        self.is_first_streak = False

    def trust(self):
        suspect = self.run_rows + self.streak_rows
        return max(self.calm_rows - 32, 0) / max(self.calm_rows + 2 * suspect, 1)

    def draw(self):
        self.draws += 1
        return random_bits(self.draws, 0)

    def neighbours(self, fields):
        """Each row with its share of its leaf, and its age."""
        row = Row(cells_of(fields))
        if not row.keys() & self.is_open.keys():
            return []
        leaves = [tree.leaf(row) for tree in self.trees]
        speakers = [leaf.rows if leaf.wait else leaf.rows[-4:] for leaf in leaves]
        return [(x, 1 / len(xs), len(self.rows) - x.number) for xs in speakers for x in xs]

    def learn(self, fields, label, open_paths, is_after_run, earlier):
        row = Row(cells_of(fields))
        if len({path for path, _ in row}) < 2 and not row.keys() & self.is_open.keys():
            return
        if not self.rows or self.rows[-1].label != label:
            self.run_rows += self.streak_rows * self.is_first_streak
            self.calm_rows += self.streak_rows * (not self.is_first_streak)
            self.streak_rows, self.is_first_streak = 0, earlier < 16
        self.calm_rows = (1 - 2**-15) * self.calm_rows + (not is_after_run)
        self.run_rows *= 1 - 2**-15
        self.streak_rows += is_after_run
        for column in row:
            if column in self.is_open or len(self.is_open) < 128:
                self.is_open[column] = column[0] in open_paths or column not in self.is_open
        self.rows.append(row)
        row.label, row.number = label, len(self.rows)
        for tree in self.trees:
            tree.leaf(row).add(row)
        if len(self.trees) < TREES:
            self.turn = len(self.trees)
            self.trees.append(None)
        elif len(self.rows) < self.due:
            return
        self.trees[self.turn] = Node(self, self.rows, 0)
        self.turn = (self.turn + 1) % TREES
        self.due = len(self.rows) + max(len(self.rows) // TREES, 1)

    def choose(self, rows):
        if len(rows) > 128:
            step = math.ceil(len(rows) / 128)
            rows = rows[below(self.draw(), step) :: step]
        groups = defaultdict(list)
        for row in rows:
            groups[row.label].append(row)
        rows = [row for group in groups.values() for row in group]
        usual = max(math.isqrt(len(self.is_open)), 3)
        tests = [x for _ in range(1 + below(self.draw(), 2 * usual - 1)) for x in self.tests(rows)]
        gains = [gain(groups.values(), test) for test in tests]
        return tests[gains.index(max(gains))] if any(gains) else None

    def tests(self, rows):
        """Four, in a column in which two rows of different labels differ."""
        bits = self.draw()
        one = rows[below(bits, len(rows))]
        others = [x for x in rows if x.label != one.label] or [x for x in rows if x is not one]
        other = others[below(bits >> 16, len(others))]
        column = self.column(one, other)
        if column is None:
            return []
        cut = one[column]
        if column[1] == "number":
            low, high = sorted((one[column], other[column]))
            cut = single(low + single(single(high - low) * below(bits >> 32, 1024) / 1024))
            cut = low if low == MISSING or cut >= high else cut
        bits = self.draw()
        cuts = [rows[below(bits >> shift, len(rows))][column] for shift in (16, 32, 48)]
        return [(column, each) for each in (cut, *cuts)]

    def column(self, one, other):
        columns = list(self.is_open)
        for _ in range(6):
            bits = self.draw()
            at = below(bits, len(columns))
            column = columns[at]
            if one[column] != other[column] and (self.is_open[column] or not below(bits >> 16, 8)):
                return column
        differing = [x for x in columns[at + 1 :] + columns[: at + 1] if one[x] != other[x]]
        return next(filter(self.is_open.get, differing), differing[-1] if differing else None)


def gain(groups, test):
    passing = [sum(row.passes(*test) for row in group) for group in groups]
    failing = [len(group) - count for group, count in zip(groups, passing, strict=True)]
    if not (any(passing) and any(failing)):
        return 0
    return single(sum(single(sum(n * n for n in side) / sum(side)) for side in (passing, failing)))


class ForestVoter:
    stretch, threshold = 1, None

    def __init__(self, settings):
        self.settings, self.mistakes = settings, Counter()
        self.is_recent = settings.rule == "recent_forest"

    def scores(self, found, labels):
        (neighbours, trust), shares = found, Counter()
        for row, share, age in neighbours:
            shares[row.label] += 1 / (10 + age) if self.is_recent else share
        return {label: 7 * trust * math.sqrt(shares[label] / shares.total()) for label in labels}
