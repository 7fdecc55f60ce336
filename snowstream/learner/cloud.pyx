"""All the voters together: they score an example, and learn from it. The vote comes after."""

from snowstream.learner.feature_view cimport FeatureView
from snowstream.learner.forgetting cimport enforce_limit
from snowstream.learner.lists cimport item_of, length_of
from snowstream.learner.voter cimport Voter

from snowstream.learner.forest_view import ForestView
from snowstream.learner.numeric import NumericView
from snowstream.learner.settings import FOREST_RULES


cdef class Cloud:
    """A network's labels and voters. It drives every kind of voter through View and Voter."""

    def __init__(self, settings):
        self.labels = Labels(settings)
        cdef FeatureView sparse = FeatureView(settings, self.labels)
        self.features, self.learners = sparse.features, sparse.voters
        self.gate, self.table = self.features.gate, self.features.table
        for seat, learner in enumerate(settings.learners):
            if learner.rule == "numeric_arow":
                self.numbers = NumericView(learner, seat, self.labels, settings.max_links)
        first_weight = 1 / max(len(self.learners), 1)
        self.vectors = VectorView(self.labels, len(settings.learners), first_weight)
        if seats := {at: x for at, x in enumerate(settings.learners) if x.rule in FOREST_RULES}:
            self.trees = ForestView(seats, self.labels, self.gate)
        # This order is that of the vote's sums and of the digest.
        views = (sparse, self.numbers, self.vectors, self.trees)
        self.views = [view for view in views if view is not None]
        self.voters = Voters()
        self._tables = list(self.tables().values())

    def arrays(self):
        """All that it has learned outside the tables, by section name."""
        arrays = self.labels.arrays()
        for view in self.views:
            arrays |= view.arrays()
        return arrays

    def tables(self):
        """By section name."""
        return {name: x for view in self.views for name, x in (<View>view).tables.items()}

    cdef list all_voters(self):
        return [voter for view in self.views for voter in (<View>view).voters]

    cdef size_t add_label(self, str label) except? 0:
        cdef size_t index = self.labels.add(label)
        for view in self.views:
            (<View>view).fit_labels()
        return index

    cdef int score(self, Example example, Py_ssize_t truth) except -1 nogil:
        """Fills `voters`, and their scores. The true label competes, unless it is -1."""
        cdef size_t i
        self.labels.set_mask(example.listed, truth)
        self.voters.count = 0
        for i in range(length_of(self.views)):
            (<View>item_of(self.views, i)).look_up(example, self.voters)
        for i in range(self.voters.count):
            (<Voter>self.voters.each[i]).score()
        return 0

    cdef bint grow(self, Example example) except -1 nogil:
        """Adds any voters that the example last scored needs. True if it must be scored again."""
        return self.vectors.grow(example, self.learned)

    cdef int learn(self, Example example, const Lesson* lesson) except -1 nogil:
        """The example must be the one last scored."""
        cdef size_t i
        assert self.labels.competes(lesson.truth), "the true label was masked out"
        for i in range(length_of(self.views)):
            (<View>item_of(self.views, i)).observe(example, lesson, self.learned)
        if lesson.is_counted:
            self.labels.count_example(lesson.truth, lesson.weight)
        # The order changes no result. Backwards, the default Winnows reuse the links AROW found.
        for i in reversed(range(self.voters.count)):
            (<Voter>self.voters.each[i]).learn(lesson)
        return 0

    cdef int enforce_limits(self) except -1 nogil:
        """Tells the tables how many examples are learned, and keeps them within their limits."""
        cdef size_t i
        for i in range(length_of(self._tables)):
            enforce_limit(<Table>item_of(self._tables, i), self.learned)
        return 0
