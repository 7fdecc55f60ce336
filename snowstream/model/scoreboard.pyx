"""Counts what a model has seen and how right it was."""

from collections import Counter

from snowstream.learner.table cimport NO_LABEL

from snowstream.model.tally import CONFIDENCE_BINS, OTHER_LABELS, Tally

assert CONFIDENCE_BINS == BINS

# The timeline spans the model's life in at most this many points, by halving its resolution.
cdef Py_ssize_t MAX_MILESTONES = 512


cdef class Scoreboard:
    """A head's counts, and a class's scores. Only `abstentions` and `predictions` depend on `output`."""

    def __init__(self, learner_names=()):
        self.learner_names = list(learner_names)
        self.events, self.rejected, self.late_labels = Counter(), Counter(), Counter()
        self.right_by_label, self.confusions, self.predictions = {}, {}, {}
        self.milestones, self.stride = [], 1
        self.recent, self.rankings = RecentOutcomes(), Rankings()

    cdef int count_prediction(self, str answer, double confidence, bint is_withheld) except -1:
        """`answer` is what was given out, and `confidence` that of the likeliest label."""
        self.examples += 1
        self.abstentions += is_withheld
        self.confidence_sum += confidence
        self.bins.predicted_by_bin[bin_of(confidence)] += 1
        self.bins.predicted_confidence_by_bin[bin_of(confidence)] += confidence
        return add_count(self.predictions, answer, 1)

    cdef void score_learners(self, const uint16_t* picks, size_t count, Py_ssize_t truth) noexcept:
        """Labels go by their indexes. A learner that picked none has NO_LABEL."""
        cdef size_t seat
        for seat in range(count):
            self.bins.learner_scored[seat] += picks[seat] != NO_LABEL
            self.bins.learner_mistakes[seat] += picks[seat] != NO_LABEL and picks[seat] != truth

    cpdef int score(self, str actual, str predicted, double confidence, int64_t time) except -1:
        cdef int index = bin_of(confidence)
        self.scored += 1
        self.bins.scored_by_bin[index] += 1
        self.bins.confidence_by_bin[index] += confidence
        if predicted == actual:
            self.bins.right_by_bin[index] += 1
            self.right_by_label[actual] = self.right_by_label.get(actual, 0) + 1
        else:
            self.mistakes += 1
            row = self.confusions.get(actual) or self.confusions.setdefault(actual, {})
            row[predicted] = row.get(predicted, 0) + 1
        return self.pass_time(time)

    cdef tuple milestone(self):
        return self.last_time, self.scored, self.mistakes

    cdef int pass_time(self, int64_t time) except -1:
        """Follows each score."""
        self.last_time = time
        if self.scored & (self.stride - 1):
            return 0
        self.milestones.append(self.milestone())
        if len(self.milestones) == MAX_MILESTONES:
            self.milestones = self.milestones[1::2]
            self.stride *= 2
        return 0

    def relabel(self, mapping):
        cdef dict row
        cdef dict names = {old: new or OTHER_LABELS for old, new in mapping.items() if old != new}
        rename_counts(self.right_by_label, names)
        rename_counts(self.predictions, names)
        self.rankings.relabel(mapping)
        for row in self.confusions.values():
            rename_counts(row, names)
        rows = [(new, self.confusions.pop(old, {})) for old, new in names.items()]
        for new, row in rows:
            for predicted, count in row.items():
                add_count(self.confusions.setdefault(new, {}), predicted, count)
        for new in names.values():
            # A mistake between two labels that are now one stays a mistake, but is no confusion.
            if count := self.confusions.get(new, {}).pop(new, 0):
                add_count(self.confusions[new], None, count)
        # The ring is bounded as it is, and an eviction must not cost a pass over it.
        if renamed := {old: new for old, new in mapping.items() if new not in (None, old)}:
            self.recent.rename(renamed)

    def timeline(self):
        is_between = self.scored % self.stride != 0
        return self.milestones + [self.milestone()] * is_between

    def tally(self):
        label_mistakes = Counter(
            {label: sum(row.values()) for label, row in self.confusions.items()}
        )
        totals = Counter(
            examples=self.examples,
            learned=self.learned,
            scored=self.scored,
            mistakes=self.mistakes,
            abstentions=self.abstentions,
        )
        return Tally(
            totals=totals + self.events,
            rejected=self.rejected.copy(),
            late_labels=self.late_labels.copy(),
            predictions=Counter(self.predictions),
            label_scored=Counter(self.right_by_label) + label_mistakes,
            label_mistakes=label_mistakes,
            **{
                name: counter(self.learner_names if "learner" in name else range(BINS), values)
                for name, values in dict(self.bins).items()
            },
        )

    def dump(self):
        return {
            "totals": (self.examples, self.learned, self.scored, self.mistakes, self.abstentions),
            "confidence_sum": self.confidence_sum,
            "counters": (self.events, self.rejected, self.late_labels),
            "labels": (self.right_by_label, self.confusions),
            "timeline": (self.milestones, self.stride, self.last_time),
            "bins": self.bins,
            "recent": self.recent.in_order(),
            "predictions": list(self.predictions.items()),
            "rankings": self.rankings.dump(),
        }

    def restore(self, state):
        self.examples, self.learned, self.scored, self.mistakes, self.abstentions = state["totals"]
        self.confidence_sum = state["confidence_sum"]
        self.events, self.rejected, self.late_labels = map(Counter, state["counters"])
        self.right_by_label, self.confusions = state["labels"]
        milestones, self.stride, self.last_time = state["timeline"]
        self.milestones = list(milestones)
        if self.stride < 1:
            raise ValueError("the timeline has no stride")
        self.bins = state["bins"]
        self.recent.restore(state["recent"])
        self.predictions = dict(state["predictions"])
        self.rankings.restore(state["rankings"])


cdef int rename_counts(dict counts, dict names) except -1:
    for new, count in [(new, counts.pop(old)) for old, new in names.items() if old in counts]:
        add_count(counts, new, count)
    return 0


cdef counter(keys, values):
    return Counter({key: value for key, value in zip(keys, values) if value})
