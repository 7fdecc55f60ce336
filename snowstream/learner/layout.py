"""Which word of a link's cell holds what, for a given list of learners."""

from typing import NamedTuple

from snowstream.learner.settings import (
    Arow,
    Learner,
    MultinomialBayes,
    NaiveBayes,
    NumericArow,
    Perceptron,
    Winnow,
)

# A Winnow weight that reached 0 could never recover. With the largest strengths and messages,
# an activation still stays far below the range of a float.
MIN_WEIGHT = 1e-12
MAX_WEIGHT = 1e12

# Rounding must not make a variance negative.
MIN_VARIANCE = 1e-12

# No message has a longer path or token.
MAX_NAME_BYTES = 512

# A map with ever new keys makes ever new fields. Beyond this, the longest unseen are forgotten.
MAX_FIELDS = 250_000

# What listings give as the bias's path.
BIAS_PATH = "$bias"

# The rules that SNoW has.
TEXTBOOK_RULES = ("winnow", "perceptron", "naive_bayes")

# A float's first, lowest and highest value; None for a count.
Column = tuple[float, float, float] | None


class Offsets(NamedTuple):
    """Where one learner's words are in a cell. Those that it does not use are 0."""

    lane: int  # Its weight.
    variance: int
    counter: int
    updates: int


class Layout:
    """A cell starts with the lanes: weights, which are summed four at a time. Other words follow.

    >>> from snowstream.learner.settings import DEFAULT_CLOUD
    >>> 4 * len(Layout(DEFAULT_CLOUD[:5]).columns)
    24
    """

    def __init__(self, learners: list[Learner]) -> None:
        self.columns: list[Column] = []
        lanes = [self._add_lane(learner) for learner in learners]
        while len(self.columns) % 4:
            self._add((0, 0, 0))
        self.lane_count = len(self.columns)
        self.count_word = self._add(None)
        # Only SNoW's network files show how often a link was updated.
        self._counts_updates = all(learner.rule in TEXTBOOK_RULES for learner in learners)
        self.offsets = list(map(self._add_words, learners, lanes))

    def _add(self, column: Column) -> int:
        self.columns.append(column)
        return len(self.columns) - 1

    def _add_lane(self, learner: Learner) -> int:
        if isinstance(learner, NaiveBayes | MultinomialBayes):
            return 0
        return self._add((0, 0 if isinstance(learner, Winnow) else -MAX_WEIGHT, MAX_WEIGHT))

    def _add_words(self, learner: Learner, lane: int) -> Offsets:
        variance, counter, updates = 0, self.count_word, 0
        if isinstance(learner, Arow | NumericArow):
            variance = self._add((1, MIN_VARIANCE, 1))
        if isinstance(learner, Winnow | Perceptron):
            if learner.links == "full":
                counter = self._add(None)
            if self._counts_updates:
                updates = self._add(None)
        return Offsets(lane, variance, counter, updates)
