# cython: cdivision=True
"""What all learners share: a node for each label, a score for each node, and a say in the vote."""

from snowstream.learner.arithmetic cimport (
    ABSENT, UNBOUNDED, Quad, float_max, lowest_bit, quad_at_least, quad_column, quad_load, quad_of,
    quad_store,
)
from snowstream.learner.activity cimport lane_sums
from snowstream.learner.table cimport find_cell

# Far more than a float's rounding.
cdef float ROOM = 1e-4


cdef class Voter:
    def __init__(self, str name, size_t seat, Labels labels, own_labels, double weight):
        self.name = name
        self.seat = seat
        self.stretch = 1
        self.labels = labels
        self.own_labels = frozenset(own_labels)
        self._say, self._mistakes = Counts(), Counts()
        self._ceilings, self._scores, self._gaps = Array(), Array(), Array()
        self.say = <Say*>self._say.hold(2)
        self.say.weight = weight

    def arrays(self):
        """All that it has learned outside the link table."""
        return [self._say, self._mistakes]

    cdef int fit_labels(self) except -1:
        """Makes nodes for the labels that have come since the last call."""
        cdef size_t k, size = self.labels.padded_count
        self.mistakes = self._mistakes.hold(size)
        self.ceilings = <float*>self._ceilings.fit(size * sizeof(float))
        self.scores = <float*>self._scores.fit(size * sizeof(float))
        self.gaps = <float*>self._gaps.fit(size * sizeof(float))
        for k in range(self.label_count, self.labels.count):
            has_node = not self.own_labels or self.labels.names[k] in self.own_labels
            self.ceilings[k] = UNBOUNDED if has_node else ABSENT
        self.label_count = self.labels.count
        return 0

    cdef double confidence(self, size_t label) noexcept:
        """The node's cloud confidence: the manual's recurrence, in closed form."""
        return 101.0 * 102.0 / ((101 + self.mistakes[label]) * (102 + self.mistakes[label]))

    cdef size_t strongest_rivals(
        self, size_t truth, float lead, size_t wanted, size_t* rivals
    ) noexcept:
        """Finds up to that many, strongest first, and returns how many. Ties go to the earlier.

        It passes over those that the true label clearly leads by more than `lead`.
        """
        cdef size_t k, label, place, found = 0
        cdef unsigned higher
        cdef float* scores = self.scores
        cdef float floor = float_max(scores[truth] - lead - ROOM * (1 + abs(scores[truth])), ABSENT)
        for k in range(0, self.label_count, 4):
            higher = 15 ^ quad_at_least(quad_of(floor), quad_load(scores + k))
            while higher:
                label = k + lowest_bit(higher)
                higher &= higher - 1
                if label == truth or scores[label] <= floor:
                    continue
                found += found < wanted
                place = found - 1
                while place and scores[rivals[place - 1]] < scores[label]:
                    rivals[place] = rivals[place - 1]
                    place -= 1
                rivals[place] = label
                if found == wanted:
                    floor = scores[rivals[found - 1]]
        return found


cdef class Learner(Voter):
    """A voter whose weights are in the link table. By default it scores their scaled sum."""

    def __init__(self, settings, place, size_t seat, Activity activity, double weight):
        super().__init__(settings.name, seat, activity.labels, settings.labels, weight)
        self.activity = activity
        self.lane = place.lane
        self.count_word = place.counter

    cdef void score(self) noexcept:
        cdef size_t k
        cdef float* scores = self.scores
        cdef float* sums = lane_sums(self.activity, self.lane)
        cdef Quad scale = quad_of(self.factor)
        for k in range(0, self.label_count, 4):
            quad_store(scores + k, quad_column(sums + 4 * k) * scale)

    cdef int learn(self, size_t truth, bint is_counted, bint counts_mistakes) except -1:
        """The scores are those of this example, and the true label's links have been counted."""
        return 0

    cdef double weight(self, float* cell, size_t label) noexcept:
        """What a link adds for each unit of strength, beyond what a missing one does."""
        return cell[self.lane]

    cdef double part(self, size_t feature, size_t label) noexcept:
        """What one of the active features adds to the label's score."""
        cdef Activity activity = self.activity
        cdef float* words = activity.table.words
        cdef size_t cell = find_cell(words, activity.rows[feature], label, activity.table.width)
        if not cell:
            return 0
        return self.weight(words + cell, label) * activity.strengths[feature] * self.factor

    cdef double scale(self, double count, double absolute_total, double square_total) noexcept:
        """What the sum of weights is multiplied by, for that many features and such strengths."""
        return 1
