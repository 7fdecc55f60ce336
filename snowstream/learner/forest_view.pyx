# cython: cdivision=True
"""The forest as a part of the cloud: its neighbours' labels are the scores of two voters."""

from libc.math cimport sqrtf
from libc.string cimport memset

from snowstream.learner.example cimport Example
from snowstream.learner.forest cimport Neighbour
from snowstream.learner.lesson cimport Lesson
from snowstream.learner.lists cimport item_of, length_of
from snowstream.learner.voter cimport Voter, Voters
from snowstream.learner.window cimport WINDOW_ROWS, Outcome, Window, row_count, slot_of

# A conjunction needs two fields.
cdef size_t MIN_COLUMNS = 2

# The score of a label that all the neighbours have. It goes by the root of the label's share.
cdef float FULL_SCORE = 7

# A run may give the window a false mix of labels, while the vote cannot learn that. It is suspect
# while it lasts, and for good if it is its label's first, as in a sorted file. Scores are scaled by
# the share of the other rows, against which each suspect one counts this much.
cdef double RUN_ROW_WEIGHT = 2
# A run is not known for one at its start, so this many calm rows earn no trust.
cdef double UNTRUSTED_ROWS = 32
cdef double ROW_DECAY = 1 - 1.0 / WINDOW_ROWS

# A long streak of one label would fill the window. So beyond this length it may only add half as
# many rows as the label had, or a fixed number if it had hardly any, as in a sorted file.
cdef double FREE_STREAK = 64
cdef double FEW_ROWS = 16
cdef double FIRST_STREAK = 2048


cdef class ForestVoter(Voter):
    """It scores each label by its share of the neighbours, all alike or the recent ones first."""

    cdef Forest forest
    cdef bint is_recent
    cdef float trust

    def __init__(self, settings, size_t seat, Labels labels, Forest forest):
        self.forest, self.is_recent = forest, settings.rule == "recent_forest"
        weight = 0 if self.is_recent else 1
        super().__init__(settings.name, settings.rule, seat, labels, settings.labels, weight)

    cdef int score(self) except -1 nogil:
        cdef size_t i
        cdef Neighbour* neighbours = self.forest.neighbours
        cdef float* scores = self.scores
        cdef float share, total = 0
        memset(scores, 0, self.labels.padded_count * sizeof(float))
        for i in range(self.forest.neighbour_count):
            share = neighbours[i].recent_share if self.is_recent else neighbours[i].share
            scores[<int>neighbours[i].target] += share
            total += share
        for i in range(self.label_count):
            scores[i] = self.trust * FULL_SCORE * sqrtf(scores[i] / total)
        return 0

    cdef int learn(self, const Lesson* lesson) except -1 nogil:
        """Its view has taught the forest."""
        return 0


cdef class ForestView(View):
    """An example's numbers and categories, for one forest."""

    def __init__(self, dict seats, Labels labels, Gate gate):
        self.forest, self.labels, self.gate = Forest(False), labels, gate
        self._intake = Counts()
        self.intake = <Intake*>self._intake.hold(sizeof(Intake) // sizeof(double))
        voters = [ForestVoter(x, seat, labels, self.forest) for seat, x in seats.items()]
        super().__init__(voters, {})

    def arrays(self):
        return View.arrays(self) | {"forest.intake": self._intake}

    def relabel(self, list indexes):
        self.forest.relabel(indexes)
        self.intake.streak = Streak(0, 0, 0, 0, False)

    cdef int look_up(self, Example example, Voters present) except -1 nogil:
        cdef size_t i
        # Without text, it is being rehearsed. The window has had it.
        if example.text != NULL and self.forest.look_up(example, MIN_COLUMNS):
            for i in range(length_of(self.voters)):
                (<ForestVoter>item_of(self.voters, i)).trust = trust_in(self.intake)
            present.add(self.voters)
        return 0

    cdef int observe(self, Example example, const Lesson* lesson, uint64_t learned) except -1 nogil:
        if not lesson.is_counted or not self.forest.window.cell_count:
            return 0
        cdef Intake* intake = self.intake
        cdef size_t i
        cdef double say = 0
        if admits(self, lesson.truth):
            intake.calm_rows = ROW_DECAY * intake.calm_rows + (not lesson.is_after_run)
            intake.run_rows *= ROW_DECAY
            intake.streak.run_rows += lesson.is_after_run
            self.forest.learn(lesson.truth, lesson.weight, self.gate.decisions)
        if self.forest.neighbour_count:
            for i in range(length_of(self.voters)):
                say = max(say, (<Voter>item_of(self.voters, i)).vote_weight.value)
            self.forest.appraise(say * trust_in(intake), lesson.rarity)
        return 0


cdef inline double trust_in(const Intake* intake) noexcept nogil:
    cdef double rows = intake.calm_rows + RUN_ROW_WEIGHT * (intake.run_rows + intake.streak.run_rows)
    return max(intake.calm_rows - UNTRUSTED_ROWS, 0.0) / max(rows, 1.0)


cdef inline bint admits(ForestView view, size_t label) noexcept nogil:
    """Whether an example of this label may enter the window."""
    cdef Streak* streak = &view.intake.streak
    if streak.label != label or not streak.length:
        if streak.is_first:
            view.intake.run_rows += streak.run_rows
        else:
            view.intake.calm_rows += streak.run_rows
        streak[0] = Streak(label, 0, FREE_STREAK, 0, view.labels.positives[label] < FEW_ROWS)
    streak.length += 1
    cdef double earlier
    if streak.length == FREE_STREAK:
        earlier = count_rows(view.forest.window, label) - (FREE_STREAK - 1)
        streak.allowance += FIRST_STREAK if earlier < FEW_ROWS else earlier / 2
    return streak.length <= streak.allowance


cdef size_t count_rows(Window window, size_t label) noexcept nogil:
    cdef size_t age, count = 0
    cdef Outcome outcome
    for age in range(min(row_count(window), <size_t>WINDOW_ROWS)):
        outcome = window.outcomes[slot_of(window, age)]
        count += (outcome.target == label) & (outcome.weight > 0)
    return count
