# cython: cdivision=True
"""What the default learner for a number and the textbook's have in common."""

from snowstream.learner.blend cimport Blend
from snowstream.learner.gate cimport Gate
from snowstream.learner.labels cimport Labels
from snowstream.learner.scales cimport clamp
from snowstream.learner.table cimport row_at

from types import SimpleNamespace

from snowstream.learner.settings import NetworkSettings

# A float's first, lowest and highest value.
WEIGHT = (0, -1e35, 1e35)

# The gate takes an error as at most this many usual ones, and averages so many for a feature.
cdef double MAX_EVIDENCE = 3
cdef double EVIDENCE_SPAN = 1000


cdef class NumberModel:
    """A link table with one label, and a way to predict a number from it.

    `lanes` and `others` are the words of a link, as a Table takes them. The lanes are summed.
    """

    def __init__(self, settings, Fence fence, list names, list lanes, list others):
        cdef Labels labels = Labels(NetworkSettings())
        labels.add("number")
        layout = link_layout(lanes, [*others, WEIGHT])
        self.evidence_word = len(layout.columns) - 2
        gate = Gate(settings.gate and settings.vote == "learned")
        self.features = Features(layout, labels, gate, settings.bias, settings.max_links)
        self.features.table.label_count = 1
        self.fence, self.names = fence, names

    def arrays(self):
        """All that it has learned outside the tables, by section name."""
        blends = {f"blend.{index}": blend.stored for index, blend in enumerate(self.blends)}
        return self.features.labels.arrays() | blends

    def tables(self):
        return {"links": self.features.table, "gate": self.features.gate.table}

    def dump_trees(self):
        """The pieces of its forest."""
        return []

    def load_trees(self, list pieces):
        if pieces:
            raise ValueError("these settings have no use for its forest")

    def drop_trees(self):
        pass

    def vote_weights(self):
        cdef Blend blend
        weights = [blend.weights[v] for blend in self.blends for v in range(blend.count)]
        return dict(zip(self.names, weights))

    def shares(self, Example example):
        """What each input of the example last predicted adds, as `breakdown.gather` takes it."""
        raise NotImplementedError

    cdef double predict(self, Example example, double* voices) except? -1:
        """Fills `voices`, and returns their blend. Nothing learned changes."""
        raise NotImplementedError

    cdef int learn(
        self, Example example, double truth, const Lesson* lesson, uint64_t now
    ) except -1:
        """Learns the example last predicted, whose features have been linked."""
        raise NotImplementedError

    cdef void learn_vote(self, const double* voices, double truth, double pace) noexcept:
        """`voices` is what `predict` gave, now or when the example came."""
        for blend in self.blends:
            (<Blend>blend).learn(voices, truth, pace)
            voices += (<Blend>blend).count

    cdef double effect(self, const float* cell, double count) noexcept:
        """About what a link adds to the prediction, among that many features without strengths."""
        return 0

    cdef int teach_gate(
        self, Example example, double error, double usual_error, const Lesson* lesson
    ) except -1:
        """A field's lift is how well its features foretold the error that the others leave."""
        cdef Features features = self.features
        cdef size_t f, i, start, stop, opened = 0, closed = features.count
        cdef double left, lift, span, count = features.count - features.weighted
        cdef float* words = features.table.words
        cdef float* cell
        for f in range(example.field_count if features.gate.is_on else 0):
            start = opened if features.gate.decisions[f].is_open else closed
            stop, left, lift = start + example.fields[f].feature_count, error, 0
            if features.gate.decisions[f].is_open:
                opened = stop
                for i in range(start, stop):
                    cell = words + features.truth.cells[i]
                    left += self.effect(cell, count) * features.strengths[i]
            else:
                closed = stop
            left = clamp(left / usual_error, 0, MAX_EVIDENCE) if usual_error > 0 else 0
            for i in range(start, stop):
                cell = words + features.truth.cells[i] + self.evidence_word
                span = min(row_at(words, features.rows[i]).seen + 1.0, EVIDENCE_SPAN)
                lift += cell[0] * left
                cell[0] += (left - cell[0]) / span
            features.gate.decisions[f].lift = lift
        return features.gate.learn(example, lesson)


def link_layout(list lanes, list others):
    """The lanes are padded to whole Quads, and a count comes last."""
    lanes = lanes + [(0, 0, 0)] * (-len(lanes) % 4)
    columns = [*lanes, *others, None]
    return SimpleNamespace(columns=columns, lane_count=len(lanes), count_word=len(columns) - 1)
