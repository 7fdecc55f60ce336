"""Which word of a link's cell holds what, for a given list of learners."""

from typing import NamedTuple

from snowstream.learner.settings import Arow, Learner, NaiveBayes, Perceptron, Winnow

# A Winnow weight that reached 0 could never recover. With the largest strengths and messages,
# an activation still stays far below the range of a float.
MIN_WEIGHT = 1e-12
MAX_WEIGHT = 1e12

# Rounding must not make a variance negative.
MIN_VARIANCE = 1e-12

# No message has a longer path or token.
MAX_NAME_BYTES = 512

# What listings give as the bias's path.
BIAS_PATH = "$bias"

# A float's first, lowest and highest value; None for a count.
Column = tuple[float, float, float] | None


class Place(NamedTuple):
    """One learner's words. 0 stands for a word that it does not have, but for `lane`."""

    lane: int  # Its weight. Naive Bayes also has the next lane.
    variance: int
    counter: int
    updates: int


class Layout:
    """A cell starts with the lanes, which are summed four at a time. The other words follow.

    >>> from snowstream.learner.settings import DEFAULT_CLOUD
    >>> 4 * len(Layout(DEFAULT_CLOUD).columns)
    24
    """

    def __init__(self, learners: list[Learner]) -> None:
        self.columns: list[Column] = []
        self.takes_strength: list[bool] = []
        lanes = [self._add_lanes(learner) for learner in learners]
        while len(self.columns) % 4:
            self.columns.append((0, 0, 0))
            self.takes_strength.append(False)
        self.count_word = self._add(None)
        # Only SNoW's network files show how often a link was updated.
        self.is_textbook = all(isinstance(x, Winnow | Perceptron | NaiveBayes) for x in learners)
        self.places = list(map(self._place, learners, lanes))

    def _add(self, column: Column) -> int:
        self.columns.append(column)
        return len(self.columns) - 1

    def _add_lanes(self, learner: Learner) -> int:
        first = len(self.columns)
        for _ in range(2 if isinstance(learner, NaiveBayes) else 1):
            self._add((0, 0 if isinstance(learner, Winnow) else -MAX_WEIGHT, MAX_WEIGHT))
            self.takes_strength.append(learner.rule != "multinomial_bayes")
        return first

    def _place(self, learner: Learner, lane: int) -> Place:
        variance, count, updates = 0, self.count_word, 0
        if isinstance(learner, Arow):
            variance = self._add((1, MIN_VARIANCE, 1))
        if isinstance(learner, Winnow | Perceptron):
            if learner.links == "full":
                count = self._add(None)
            if self.is_textbook:
                updates = self._add(None)
        return Place(lane, variance, count, updates)
