# cython: cdivision=True, boundscheck=False, wraparound=False
"""A rolling forest: randomised trees over the last examples, which are planted anew in turn."""

cimport cython
from libc.math cimport NAN
from libc.string cimport memcpy

from snowstream.learner.arithmetic cimport prefetch
from snowstream.learner.example cimport Field
from snowstream.learner.lists cimport item_of, length_of
from snowstream.learner.tree cimport Node, Rows, is_leaf
from snowstream.learner.window cimport (
    WINDOW_ROWS, Outcome, age_of, passes, row_count, slot_of,
)

cdef enum:
    # A leaf whose rows all have one target needs only its newest few to speak for it.
    PURE_LEAF_ROWS = 4
    # A forest without a say sleeps for this many rows, and then for twice as many each time.
    FIRST_SLEEP = 16384
    LONGEST_SLEEP = 524288
    # It wakes with a tree every so many rows. All at once would be one long pause.
    WAKING_ROWS = 64
# It needs this much say on average, over a trial of so many lessons. The weight of a useless voter
# wanders about at two thirds of it.
cdef double MIN_SAY = 0.09
cdef double TRIAL_LESSONS = 4096


@cython.final
cdef class Forest:
    """It finds an example's neighbours: the rows that share its leaves.

    The targets are labels' indexes or, if `is_numeric`, numbers. A caller looks an example up,
    reads `neighbours`, and may then have it learned.
    """

    def __init__(self, bint is_numeric):
        self.window = Window()
        self.splitter = Splitter(self.window, is_numeric)
        self.trees = []
        self._slots = Array()

    cdef bint look_up(self, Example example, size_t min_columns) except -1 nogil:
        """True if it has neighbours. Nothing learned changes.

        An example with too few fields that are numbers or categories is passed over, also by
        `learn`, unless it has one of the window's: its others are then missing.
        """
        self.has_leaves, self.neighbour_count = False, 0
        cdef size_t present = self.window.read(example)
        if not present and count_paths(self.window) < min_columns:
            self.window.cell_count = 0
        elif present and length_of(self.trees):
            find_leaves(self)
            find_neighbours(self, self.window)
        return self.neighbour_count > 0

    cdef void average(self, double* mean, double* recent_mean) noexcept nogil:
        """Of the neighbours' numbers; NaN without any."""
        cdef size_t i
        cdef Neighbour* each
        cdef double total = 0, weight = 0, recent_total = 0, recent_weight = 0
        for i in range(self.neighbour_count):
            each = self.neighbours + i
            total += <double>each.share * each.target
            recent_total += <double>each.recent_share * each.target
            weight += each.share
            recent_weight += each.recent_share
        mean[0] = total / weight if weight else NAN
        recent_mean[0] = recent_total / recent_weight if weight else NAN

    cdef int learn(self, double target, double weight, const Decision* decisions) except -1 nogil:
        """Learns the example last looked up. `decisions` are the gate's for it, or NULL."""
        cdef size_t t
        if not self.window.cell_count:
            return 0
        if (self.window.admit_columns(decisions) or not self.has_leaves) and length_of(self.trees):
            find_leaves(self)
        self.window.append(Outcome(target, weight))
        for t in range(length_of(self.trees)):
            (<Tree>item_of(self.trees, t)).add_newest(self.leaves[t])
        self.window.cell_count, self.has_leaves = 0, False
        if self.schedule.sleep_left:
            self.schedule.sleep_left -= 1
        elif self.window.extent.added >= self.schedule.due:
            if length_of(self.trees) < TREES:
                add_tree(self)
            plant_next(self, self.window)
        return 0

    cdef int appraise(self, double say, double lessons) except -1 nogil:
        """Tells it what weight its answer has had for that many lessons, where 1 is a full say.

        Without a say it sleeps: it drops its trees, and only keeps its window.
        """
        cdef Schedule* schedule = &self.schedule
        schedule.trial_lessons += lessons
        schedule.trial_say += say * lessons
        if schedule.trial_lessons < TRIAL_LESSONS:
            return 0
        if schedule.trial_say < MIN_SAY * schedule.trial_lessons:
            schedule.sleep_left = max(2 * schedule.sleep_length, <uint64_t>FIRST_SLEEP)
            schedule.sleep_length = min(schedule.sleep_left, <uint64_t>LONGEST_SLEEP // 2)
            drop_trees(self)
        else:
            schedule.sleep_length = 0
        schedule.trial_lessons = schedule.trial_say = 0
        return 0

    def relabel(self, list indexes):
        """`indexes` has each label's new one, or -1 if it is dropped."""
        cdef size_t slot
        cdef Outcome* outcome
        for slot in range(row_count(self.window)):
            outcome = self.window.outcomes + slot
            index = indexes[<size_t>outcome.target] if outcome.weight else -1
            outcome[0] = Outcome(index, outcome.weight) if index >= 0 else Outcome(0, 0)

    def dump(self):
        """Its state in pieces; none before its first row."""
        cdef Schedule schedule = self.schedule
        if self.window.extent.added:
            schedule.draws = self.splitter.draws
            yield (<char*>&schedule)[:sizeof(Schedule)]
            yield from self.window.dump()
            for tree in self.trees:
                yield from tree.dump()

    def load(self, list pieces, size_t label_count=0):
        """Takes what `dump` gave. Raises ValueError if that is malformed."""
        cdef size_t slot
        cdef Outcome outcome
        if not pieces:
            return
        if len(pieces) not in range(6, 7 + 2 * TREES, 2) or len(pieces[0]) != sizeof(Schedule):
            raise ValueError("the forest is malformed")
        memcpy(&self.schedule, <char*>(stored := bytes(pieces[0])), sizeof(Schedule))
        self.splitter.draws = self.schedule.draws
        self.window.load(*pieces[1:6])
        for start in range(6, len(pieces), 2):
            self.trees.append(Tree(self.splitter))
            self.trees[len(self.trees) - 1].load(*pieces[start : start + 2])
        cdef bint is_sound = self.schedule.turn < TREES and self.window.extent.column_count
        for slot in range(0 if self.splitter.is_numeric else row_count(self.window)):
            outcome = self.window.outcomes[slot]
            is_sound &= 0 <= outcome.target < (label_count if outcome.weight else 1)
        if not is_sound:
            raise ValueError("the forest is malformed")


cdef int add_tree(Forest forest) except -1 with gil:
    forest.schedule.turn = len(forest.trees)
    forest.trees.append(Tree(forest.splitter))
    return 0


cdef int drop_trees(Forest forest) except -1 with gil:
    forest.trees.clear()
    return 0


cdef inline size_t count_paths(Window window) noexcept nogil:
    """Of the present example's cells, up to 2. The readings of one value count once."""
    cdef const Field* fields = window.fields
    cdef size_t i
    for i in range(1, window.cell_count):
        if fields[window.cells[i].field].path_start != fields[window.cells[0].field].path_start:
            return 2
    return window.cell_count > 0


cdef void find_leaves(Forest forest) noexcept nogil:
    """The trees are walked side by side, so that their waits for memory overlap."""
    cdef size_t i, t, left, count = length_of(forest.trees)
    cdef const Node* roots[TREES]
    cdef uint8_t[TREES] walking
    cdef uint32_t* leaves = forest.leaves
    cdef const float* row = forest.window.row
    cdef const float* reaches = forest.window.reaches
    cdef uint32_t child, inner
    cdef uint8_t column
    cdef Node node
    for t in range(count):
        roots[t], leaves[t], walking[t] = (<Tree>item_of(forest.trees, t)).nodes, 0, t
    while count:
        left = 0
        for i in range(count):
            t = walking[i]
            node = roots[t][leaves[t]]
            column, inner = <uint8_t>node.link, not is_leaf(node)
            child = (node.link >> 8) + passes(row[column], node.content.cut, reaches[column])
            leaves[t] += (child - leaves[t]) * inner
            walking[left] = t
            left += inner
        count = left
    forest.has_leaves = True


cdef void find_neighbours(Forest forest, Window window) noexcept nogil:
    cdef size_t t, slot, count, _
    cdef void* tree
    cdef Rows rows
    cdef Outcome outcome
    cdef float share
    cdef Neighbour* found = forest.neighbours
    for t in range(length_of(forest.trees)):
        tree = item_of(forest.trees, t)
        slot = (<Tree>tree).nodes[forest.leaves[t]].content.rows.newest
        prefetch((<Tree>tree).older + slot)
        prefetch(window.outcomes + slot)
    for t in range(length_of(forest.trees)):
        tree = item_of(forest.trees, t)
        rows = (<Tree>tree).nodes[forest.leaves[t]].content.rows
        slot, count = rows.newest, rows.count if rows.wait else min(rows.count, <int>PURE_LEAF_ROWS)
        share = <float>1 / max(count, <size_t>1)
        for _ in range(count):
            outcome = window.outcomes[slot]
            found[0] = Neighbour(
                outcome.target,
                outcome.weight * share,
                outcome.weight / <int>(age_of(window, slot) + HALF_AGE),
            )
            found += outcome.weight > 0
            slot = (<Tree>tree).older[slot]
    forest.neighbour_count = found - forest.neighbours


cdef int plant_next(Forest forest, Window window) except -1 nogil:
    """The next is due in time for every tree to go before the ring loses one of its rows."""
    cdef size_t age, count = 0, size = min(row_count(window), <size_t>WINDOW_ROWS)
    cdef uint16_t* slots = <uint16_t*>forest._slots.fit(2 * size * sizeof(uint16_t))
    for age in reversed(range(size)):
        slots[count] = slot_of(window, age)
        count += window.outcomes[slots[count]].weight > 0
    (<Tree>item_of(forest.trees, forest.schedule.turn)).plant(slots, count)
    forest.schedule.turn = (forest.schedule.turn + 1) % <size_t>TREES
    cdef size_t rows = max(size // <size_t>TREES, <size_t>1)
    if length_of(forest.trees) < TREES:
        rows = min(rows, <size_t>WAKING_ROWS)
    forest.schedule.due = window.extent.added + rows
    return 0
