"""The view that most learners read: an example's sparse features."""

from libc.stdint cimport uint64_t

from snowstream.learner.example cimport Example
from snowstream.learner.gate cimport Gate
from snowstream.learner.lesson cimport Lesson
from snowstream.learner.voter cimport Voters

from snowstream.learner import bayes, margin, threshold
from snowstream.learner.layout import Layout

RULES = {
    "winnow": threshold.Winnow,
    "perceptron": threshold.Perceptron,
    "naive_bayes": bayes.NaiveBayes,
    "arow": margin.Arow,
    "passive_aggressive": margin.PassiveAggressive,
    "multinomial_bayes": bayes.MultinomialBayes,
}


cdef class FeatureView(View):
    """The features that the gate lets through, and the learners that share the link table."""

    def __init__(self, settings, labels):
        seats = {seat: x for seat, x in enumerate(settings.learners) if x.rule in RULES}
        layout = Layout(list(seats.values()))
        cdef Gate gate = Gate(settings.gate and settings.vote == "learned")
        self.features = Features(layout, labels, gate, settings.bias, settings.max_links)
        learners = [
            RULES[learner.rule](learner, offsets, seat, self.features, 1 / len(seats))
            for (seat, learner), offsets in zip(seats.items(), layout.offsets)
        ]
        super().__init__(learners, {"links": self.features.table, "gate": gate.table})

    cdef int fit_labels(self) except -1:
        self.features.table.label_count = self.features.labels.count
        return View.fit_labels(self)

    cdef int look_up(self, Example example, Voters present) except -1 nogil:
        present.add(self.voters)
        return self.features.look_up(example)

    cdef int observe(self, Example example, const Lesson* lesson, uint64_t learned) except -1 nogil:
        self.features.link_truth(example, lesson)
        if lesson.is_counted:
            self.features.gate.learn(example, lesson)
        return 0
