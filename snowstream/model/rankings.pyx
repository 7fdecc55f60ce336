"""For each label, histograms of the probability that it was given, where it was true and not."""

cimport cython
from libc.stdint cimport uint16_t, uint64_t

from bisect import bisect_right
from collections import namedtuple

from snowstream.learner.arrays cimport Counts

Ranking = namedtuple("Ranking", ["positives", "negatives", "probability_sum"])

GUESSED_LABEL_COUNT = GUESSED_LABELS

# Each costs 10 kB. Labels that come when there is no room have no ranking.
cdef Py_ssize_t MAX_RANKED_LABELS = 2_000


def _edges():
    """Steps of at most 0.1 in log-odds. Each is a short decimal, fit to be a user's threshold."""
    digits = [*range(10, 30), *range(30, 60, 2), *range(60, 100, 5)]
    small = [step * 10**power for power in range(7) for step in digits]  # In billionths.
    middle = range(10**8, 9 * 10**8 + 1, 10**7)
    large = [10**9 - each for each in reversed(small) if each >= 100]
    return tuple([each / 10**9 for each in [0, *small, *middle, *large]])


EDGES = _edges()

cdef enum:
    BINS = 641
    # The search for a bin starts from a table. A cell of it is the exponent and five leading bits
    # of a probability's distance from 0 or 1, from 2^-27 to a half.
    CELL_SHIFT = 47
    FIRST_CELL = (1023 - 27) << 5
    CELLS = (26 << 5) + 1


cdef union Bits:
    double number
    uint64_t word


assert len(EDGES) == BINS
cdef double[BINS] edges = EDGES
cdef double MIN_DISTANCE = 2.0**-27
cdef uint16_t[2][CELLS] first_bins


cdef int fill_first_bins() except -1:
    cdef Bits near, far
    cdef uint64_t cell
    for cell in range(CELLS):
        near.word = (FIRST_CELL + cell) << CELL_SHIFT
        far.word = (FIRST_CELL + cell + 1) << CELL_SHIFT
        first_bins[0][cell] = bisect_right(EDGES, near.number) - 1
        first_bins[1][cell] = bisect_right(EDGES, 1 - far.number) - 1
    return 0


assert MIN_DISTANCE < EDGES[1]
fill_first_bins()


@cython.final
cdef class Histogram:
    """One label's counts. Negatives in the lowest bin are not counted: they are all the rest."""

    cdef Counts counts
    cdef double* positives
    cdef double* negatives
    cdef double probability_sum
    cdef int64_t examples_before  # Those that were scored before it was started afresh.
    cdef int64_t last_example  # The number of the last that was counted, so that none counts twice.

    def __init__(self, examples_before=0, probability_sum=0):
        self.examples_before, self.probability_sum = examples_before, probability_sum
        self.counts = Counts()
        self.positives = self.counts.hold(2 * BINS)
        self.negatives = self.positives + <int>BINS

    cdef object ranking(self, int64_t examples):
        cdef int i
        positives = {i: <int64_t>self.positives[i] for i in range(BINS) if self.positives[i]}
        negatives = {i: <int64_t>self.negatives[i] for i in range(1, BINS) if self.negatives[i]}
        counted = sum(positives.values()) + sum(negatives.values())
        if rest := examples - self.examples_before - counted:
            negatives[0] = rest
        return Ranking(positives, negatives, self.probability_sum)


@cython.final
cdef class Rankings:
    """How well each label's probability sets its examples apart, in bounded memory.

    A guess keeps only the likeliest labels. Any other counts as having had a probability of 0.
    """

    def __init__(self):
        self.histograms = {}

    cdef int add(self, str actual, list labels, const double* probabilities) except -1:
        """A label may be None. A guess that lost its runners-up is left out: it would mislead."""
        cdef Histogram histogram
        cdef Py_ssize_t place, other
        cdef double probability
        cdef bint has_actual = False
        if labels[0] is not None and labels[1] is None and probabilities[0] < 1:
            return 0
        self.examples += 1
        for place in range(GUESSED_LABELS):
            label = labels[place]
            if label is None or (histogram := self.histogram_of(label)) is None:
                continue
            if histogram.last_example == self.examples:
                continue
            histogram.last_example, probability = self.examples, probabilities[place]
            for other in range(place + 1, GUESSED_LABELS):  # Labels may have been merged since.
                if labels[other] is label:
                    probability += probabilities[other]
            histogram.probability_sum += probability
            if <str>label == actual:
                histogram.positives[bin_of(probability)] += 1
                has_actual = True
            else:
                histogram.negatives[bin_of(probability)] += 1
        if not has_actual and (histogram := self.histogram_of(actual)) is not None:
            histogram.positives[0] += 1
        return 0

    cdef int add_tags(self, tuple tags, list guessed, const double* probabilities) except -1:
        cdef Histogram histogram
        cdef Py_ssize_t place
        self.examples += 1
        for place in range(len(guessed)):
            if (histogram := self.histogram_of(guessed[place])) is not None:
                histogram.last_example = self.examples
                histogram.probability_sum += probabilities[place]
                counts = histogram.positives if guessed[place] in tags else histogram.negatives
                counts[bin_of(probabilities[place])] += 1
        for tag in tags:
            if (histogram := self.histogram_of(tag)) is not None:
                histogram.positives[0] += histogram.last_example != self.examples
        return 0

    def record(self, str actual, labels, probabilities):
        cdef double[GUESSED_LABELS] values
        cdef Py_ssize_t place
        cdef list names = [None] * GUESSED_LABELS
        for place in range(min(len(labels), <Py_ssize_t>GUESSED_LABELS)):
            # Equal labels become one object, as those of a network are.
            names[place], values[place] = labels[labels.index(labels[place])], probabilities[place]
        self.add(actual, names, values)

    cdef object histogram_of(self, str label):
        histogram = self.histograms.get(label)
        if histogram is None and len(self.histograms) < MAX_RANKED_LABELS:
            histogram = self.histograms[label] = Histogram()
        return histogram

    def by_label(self):
        return {
            label: (<Histogram>histogram).ranking(self.examples)
            for label, histogram in self.histograms.items()
        }

    def relabel(self, mapping):
        """A merged label starts afresh: its probability is a sum, which no histogram holds."""
        moved = [(new, self.histograms.pop(old, None)) for old, new in mapping.items()]
        for new, histogram in moved:
            if new is not None and histogram is not None:
                is_merged = new in self.histograms
                self.histograms[new] = Histogram(self.examples) if is_merged else histogram

    def dump(self):
        cdef Histogram each
        histograms = {
            label: (each.examples_before, each.probability_sum, each.counts.dump())
            for label, each in self.histograms.items()
        }
        return {"examples": self.examples, "histograms": histograms}

    def restore(self, state):
        cdef Histogram histogram
        self.examples, self.histograms = state["examples"], {}
        for label, (examples_before, probability_sum, counts) in state["histograms"].items():
            histogram = self.histograms[label] = Histogram(examples_before, probability_sum)
            histogram.counts.load(counts)


cdef inline size_t bin_of(double probability) noexcept:
    cdef bint is_high = probability > 0.5
    cdef double distance = 1 - probability if is_high else probability
    cdef Bits bits
    bits.number = distance if distance > MIN_DISTANCE else MIN_DISTANCE
    cdef size_t index = first_bins[is_high][(bits.word >> CELL_SHIFT) - FIRST_CELL]
    while index + 1 < BINS and edges[index + 1] <= probability:
        index += 1
    return index
