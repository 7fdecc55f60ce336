# cython: boundscheck=False, wraparound=False
"""All the learners together: they score an example, and learn from it. The vote comes after."""

from libc.stdint cimport uint32_t

from snowstream.learner.activity cimport Activity
from snowstream.learner.forgetting cimport tidy
from snowstream.learner.voter cimport Learner, Voter

from snowstream.learner import bayes, margin, threshold
from snowstream.learner.layout import Layout

# A map with ever new keys makes ever new fields. Beyond this, the longest unseen are forgotten.
MAX_FIELDS = 250_000
# The same for the pairs of a numeric field and a label, unless max_links is lower.
MAX_NUMERIC_LINKS = 2_000_000

FEATURE_RULES = {
    "winnow": threshold.Winnow,
    "perceptron": threshold.Perceptron,
    "naive_bayes": bayes.NaiveBayes,
    "arow": margin.Arow,
    "passive_aggressive": margin.PassiveAggressive,
    "multinomial_bayes": bayes.MultinomialBayes,
}


cdef class Cloud:
    def __init__(self, settings):
        seats = {seat: x for seat, x in enumerate(settings.learners) if x.rule in FEATURE_RULES}
        layout, weight = Layout(list(seats.values())), 1 / max(len(seats), 1)
        self.labels = Labels(settings)
        self.gate = Gate(settings.gate and settings.vote == "learned")
        self.features = Features(layout, self.labels, self.gate, settings.bias)
        self.table = self.features.table
        self.learners = [
            FEATURE_RULES[learner.rule](learner, place, seat, self.features, weight)
            for (seat, learner), place in zip(seats.items(), layout.places)
        ]
        self.voters = list(self.learners)
        self.vectors = Vectors(self.labels, len(settings.learners), weight)
        max_links = settings.max_links
        self.tables = [limited(self.table, max_links), limited(self.gate.table, MAX_FIELDS)]
        for seat, learner in enumerate(settings.learners):
            if learner.rule == "numeric_arow":
                self.numbers = NumericArow(learner, seat, self.labels)
                self.tables += [
                    limited(self.numbers.activity.table, min(max_links, MAX_NUMERIC_LINKS)),
                    limited(self.numbers.scales, MAX_FIELDS),
                ]

    def arrays(self):
        """All that it has learned outside the tables."""
        return [array for owner in [self.labels, *self.all_voters()] for array in owner.arrays()]

    cdef list all_voters(self):
        numbers = [] if self.numbers is None else [self.numbers]
        dense = [learner for field in self.vectors.fields for learner in field.learners]
        return self.learners + numbers + dense

    cdef size_t add_label(self, str label) except? 0:
        cdef Voter voter
        cdef size_t index = self.labels.add(label)
        self.table.label_count = self.labels.count
        for voter in self.all_voters():
            voter.fit_labels()
        return index

    cdef int score(self, Example example, Py_ssize_t truth) except -1:
        """Fills `voters`, and their scores. The true label competes, unless it is -1."""
        cdef Learner learner
        cdef Activity seen
        self.labels.admit(example.candidates, truth)
        self.features.look_up(example)
        while len(self.voters) > len(self.learners):
            self.voters.pop()
        if self.numbers is not None and self.numbers.look_up(example):
            self.voters.append(self.numbers)
        for i in range(len(self.voters)):
            learner = <Learner>self.voters[i]
            seen = learner.activity
            learner.factor = learner.scale(seen.count, seen.absolute_total, seen.square_total)
            learner.score()
        return self.vectors.score(example, self.voters)

    cdef int learn(
        self, Example example, size_t truth, bint is_counted, bint counts_mistakes
    ) except -1:
        """The example must be the one last scored, with the true label competing."""
        self.features.link_truth(example, truth, is_counted)
        if is_counted:
            self.gate.learn(example)
            self.labels.count_example(truth)
        # The order changes no result. The default cloud's last learners find links for its first.
        for learner in reversed(self.learners):
            (<Learner>learner).learn(truth, is_counted, counts_mistakes)
        if self.numbers is not None:
            self.numbers.learn_example(example, truth, is_counted, counts_mistakes)
        self.vectors.learn(truth, self.learned, is_counted, counts_mistakes)
        self.learned += 1
        return self.tick()

    cdef int tick(self) except -1:
        """Sets the tables' clocks to the examples learned, and keeps them within their limits."""
        for table in self.tables:
            (<Table>table).clock = <uint32_t>self.learned
            tidy(<Table>table)
        return 0


cdef Table limited(Table table, size_t max_links):
    table.max_links = max_links
    return table
