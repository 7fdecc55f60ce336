"""What the default learner for a number and the textbook's have in common."""

from snowstream.learner.gate cimport Gate
from snowstream.learner.labels cimport Labels

from types import SimpleNamespace

from snowstream.learner.settings import NetworkSettings

# A float's first, lowest and highest value.
WEIGHT = (0, -1e35, 1e35)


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
        return self.features.labels.arrays()

    def tables(self):
        return {"links": self.features.table, "gate": self.features.gate.table}

    def vote_weights(self):
        raise NotImplementedError

    def shares(self, Example example):
        """What each input of the example last predicted adds, as `breakdown.gather` takes it."""
        raise NotImplementedError

    cdef double predict(self, Example example, double* voices) except? -1:
        """Fills `voices`, and returns their blend. Nothing learned changes."""
        raise NotImplementedError

    cdef int learn(self, Example example, double truth, const Lesson* lesson, uint64_t now) except -1:
        """Learns the example last predicted, whose features have been linked."""
        raise NotImplementedError

    cdef void learn_vote(self, const double* voices, double truth, double pace) noexcept:
        """`voices` is what `predict` gave, now or when the example came."""

    cdef double effect(self, const float* cell) noexcept:
        """About what a link adds to the prediction, in the example last predicted."""
        return 0


def link_layout(list lanes, list others):
    """The lanes are padded to whole Quads, and a count comes last."""
    lanes = lanes + [(0, 0, 0)] * (-len(lanes) % 4)
    columns = [*lanes, *others, None]
    return SimpleNamespace(columns=columns, lane_count=len(lanes), count_word=len(columns) - 1)
