# cython: boundscheck=False, wraparound=False
"""All the voters together: they score an example, and learn from it. The vote comes after."""

from libc.stdint cimport uint32_t

from snowstream.learner.feature_view cimport FeatureView
from snowstream.learner.forgetting cimport enforce_limit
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
        self.voters = []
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

    cdef int score(self, Example example, Py_ssize_t truth) except -1:
        """Fills `voters`, and their scores. The true label competes, unless it is -1."""
        cdef Py_ssize_t count = 0
        cdef list voters = self.voters  # Overwritten in place: emptying it would free its memory.
        self.labels.set_mask(example.candidates, truth)
        for view in self.views:
            for voter in (<View>view).look_up(example):
                (<Voter>voter).score()
                if count < len(voters):
                    voters[count] = voter
                else:
                    voters.append(voter)
                count += 1
        while len(voters) > count:
            voters.pop()
        return 0

    cdef bint grow(self, Example example) except -1:
        """Adds any voters that the example last scored needs. True if it must be scored again."""
        cdef bint has_grown = False
        for view in self.views:
            has_grown |= (<View>view).grow(example, self.learned)
        return has_grown

    cdef int learn(self, Example example, const Lesson* lesson) except -1:
        """The example must be the one last scored."""
        assert self.labels.competes(lesson.truth), "the true label was masked out"
        for view in self.views:
            (<View>view).observe(example, lesson, self.learned)
        if lesson.is_counted:
            self.labels.count_example(lesson.truth, lesson.weight)
        # The order changes no result. Backwards, the default Winnows reuse the links AROW found.
        for voter in reversed(self.voters):
            (<Voter>voter).learn(lesson)
        return 0

    cdef int enforce_limits(self) except -1:
        """Tells the tables how many examples are learned, and keeps them within their limits."""
        for table in self._tables:
            (<Table>table).learned = <uint32_t>self.learned
            enforce_limit(<Table>table)
        return 0
