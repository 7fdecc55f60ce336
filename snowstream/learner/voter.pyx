# cython: cdivision=True
"""What all voters share: a node for each label, a score for each node, and a vote weight."""

cimport cython

from snowstream.learner.arithmetic cimport (
    ABSENT, UNBOUNDED, Quad, float_max, lowest_bit, quad_at_least, quad_column, quad_load, quad_of,
    quad_store,
)
from snowstream.learner.activity cimport lane_sums
from snowstream.learner.table cimport find_cell

from snowstream.learner.settings import MAX_RIVALS as MAX_CONFIGURED_RIVALS

# Far more than a float's rounding.
cdef float ROUNDING_SLACK = 1e-4

assert MAX_RIVALS == MAX_CONFIGURED_RIVALS


cdef class Voter:
    """Anything that scores every label and takes part in the vote.

    A subclass gives `score` and `learn`. Its input comes from its View.
    """

    def __init__(self, str name, str rule, size_t seat, Labels labels, own_labels, double weight):
        self.name = name
        self.rule = rule
        self.seat = seat
        self.gap_scale = 1
        self.labels = labels
        self.own_labels = frozenset(own_labels)
        self._vote_weight, self._mistakes = Counts(), Counts()
        self._mask, self._scores, self._gaps = Array(), Array(), Array()
        self.vote_weight = <VoteWeight*>self._vote_weight.hold(2)
        self.vote_weight.value = weight

    def arrays(self):
        """All that it has learned outside a table, by name."""
        return {"vote_weight": self._vote_weight, "mistakes": self._mistakes}

    def finish_merge(self, size_t label):
        """Works out what follows from its arrays, once several nodes were merged into this one."""

    cdef int fit_labels(self) except -1:
        """Makes nodes for the labels that have come since the last call."""
        cdef size_t k, size = self.labels.padded_count
        self.mistakes = self._mistakes.hold(size)
        self.mask = <float*>self._mask.fit(size * sizeof(float))
        self.scores = <float*>self._scores.fit(size * sizeof(float))
        self.gaps = <float*>self._gaps.fit(size * sizeof(float))
        for k in range(self.label_count, self.labels.count):
            has_node = not self.own_labels or self.labels.names[k] in self.own_labels
            self.mask[k] = UNBOUNDED if has_node else ABSENT
        self.label_count = self.labels.count
        return 0

    cdef int score(self) except -1 nogil:
        """Fills `scores` for the example that its view looked up last. Nothing learned changes."""
        raise NotImplementedError

    cdef int learn(self, const Lesson* lesson) except -1 nogil:
        """Learns the example that it scored last, which its view has observed."""
        raise NotImplementedError

    cdef double confidence(self, size_t label) noexcept nogil:
        """The node's cloud confidence: the SNoW manual's recurrence, in closed form."""
        return 101.0 * 102.0 / ((101 + self.mistakes[label]) * (102 + self.mistakes[label]))

    cdef size_t strongest_rivals(
        self, size_t truth, float lead, size_t wanted, size_t* rivals
    ) noexcept nogil:
        """Finds up to that many, strongest first, and returns how many. Ties go to the earlier.

        It passes over those that the true label clearly leads by more than `lead`.
        """
        cdef size_t k, label, found = 0
        cdef unsigned higher
        cdef float* scores = self.scores
        cdef float floor = float_max(
            scores[truth] - lead - ROUNDING_SLACK * (1 + abs(scores[truth])), ABSENT
        )
        for k in range(0, self.label_count, 4):
            higher = 15 ^ quad_at_least(quad_of(floor), quad_load(scores + k))
            while higher:
                label = k + lowest_bit(higher)
                higher &= higher - 1
                if label == truth or scores[label] <= floor:
                    continue
                found = insert_ranked(rivals, found, wanted, label, scores)
                if found == wanted:
                    floor = scores[rivals[found - 1]]
        return found


cdef class Learner(Voter):
    """A voter whose weights are in a link table. By default it scores their scaled sum."""

    def __init__(self, settings, offsets, size_t seat, Activity activity, double weight):
        super().__init__(
            settings.name, settings.rule, seat, activity.labels, settings.labels, weight
        )
        self.activity = activity
        self.lane = offsets.lane
        self.count_word = offsets.counter

    cdef int score(self) except -1 nogil:
        self.factor = self.scale(
            self.activity.count, self.activity.absolute_total, self.activity.square_total
        )
        self.score_nodes()
        return 0

    cdef void score_nodes(self) noexcept nogil:
        cdef size_t k
        cdef float* scores = self.scores
        cdef float* sums = lane_sums(self.activity, self.lane)
        cdef Quad scale = quad_of(self.factor)
        for k in range(0, self.label_count, 4):
            quad_store(scores + k, quad_column(sums + 4 * k) * scale)

    cdef int learn(self, const Lesson* lesson) except -1 nogil:
        """A rule that only reads counts has nothing to do: its view has counted the links."""
        return 0

    cdef double weight(self, float* cell, size_t label) noexcept nogil:
        """What a link adds for each unit of strength, beyond what a missing one does."""
        return cell[self.lane]

    cdef double part(self, size_t feature, size_t label) noexcept nogil:
        """What one of the active features adds to the label's score."""
        cdef float* words = self.activity.table.words
        cdef size_t row = self.activity.rows[feature]
        cdef size_t cell = find_cell(words, row, label, self.activity.table.width)
        if not cell:
            return 0
        return self.weight(words + cell, label) * self.activity.strengths[feature] * self.factor

    cdef double scale(
        self, double count, double absolute_total, double square_total
    ) noexcept nogil:
        """What the sum of weights is multiplied by, for that many features and such strengths."""
        return 1


@cython.final
cdef class Voters:
    """Those that vote on the present example, in the order of their views."""

    def __iter__(self):
        cdef size_t i
        return iter([<Voter>self.each[i] for i in range(self.count)])
