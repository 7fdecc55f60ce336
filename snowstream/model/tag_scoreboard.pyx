"""The scores of `task: tags`."""

cimport cython

from snowstream.model.scoreboard cimport add_count, bin_of, rename_counts

from collections import Counter
from dataclasses import replace

from snowstream.model.tally import OTHER_LABELS

# Nearly all tags are all but ruled out, and rightly. Counting those would flatter the calibration.
cdef double MIN_CALIBRATED_PROBABILITY = 0.1


@cython.final
cdef class TagScoreboard(Scoreboard):
    """A mistake is an example with any tag wrong. One by label is a tag that was missed."""

    def __init__(self):
        super().__init__()
        self.wrongly_given = {}

    cdef int count_tags(self, tuple answer, double confidence, bint had_any) except -1:
        """`confidence` is the likeliest tag's, and `had_any` says if the network chose one."""
        self.count_prediction(answer[0] if answer else None, confidence, had_any and not answer)
        for tag in answer[1:]:
            add_count(self.predictions, tag, 1)
        return 0

    cdef int score_tags(
        self, tuple tags, list guessed, const double* probabilities, size_t chosen, int64_t time
    ) except -1:
        """The likeliest are guessed first, and the first `chosen` are the prediction."""
        cdef size_t place, right = 0
        cdef bint is_true
        for place in range(len(guessed)):
            if place >= chosen and probabilities[place] < MIN_CALIBRATED_PROBABILITY:
                break
            is_true = guessed[place] in tags
            index = bin_of(probabilities[place])
            self.bins.scored_by_bin[index] += 1
            self.bins.right_by_bin[index] += is_true
            self.bins.confidence_by_bin[index] += probabilities[place]
            if place < chosen:
                right += is_true
                add_count(self.right_by_label if is_true else self.wrongly_given, guessed[place], 1)
        if right < <size_t>len(tags):
            for tag in tags:
                if tag not in guessed[:chosen]:
                    add_count(self.confusions.setdefault(tag, {}), None, 1)
        self.rankings.add_tags(tags, guessed, probabilities)
        self.right_tags += right
        self.given_tags += chosen
        self.true_tags += len(tags)
        self.scored += 1
        self.mistakes += not right == chosen == <size_t>len(tags)
        return self.pass_time(time)

    cdef tuple milestone(self):
        """The last two are micro-F1's numerator and denominator."""
        return *Scoreboard.milestone(self), 2 * self.right_tags, self.given_tags + self.true_tags

    def relabel(self, mapping):
        super().relabel(mapping)
        rename_counts(self.wrongly_given, {old: new or OTHER_LABELS for old, new in mapping.items()})

    def tally(self):
        sums = Counter(
            right_tags=self.right_tags, given_tags=self.given_tags, true_tags=self.true_tags
        )
        return replace(super().tally(), sums=sums, wrongly_given=Counter(self.wrongly_given))

    def dump(self):
        tags = self.right_tags, self.given_tags, self.true_tags, self.wrongly_given
        return super().dump() | {"tags": tags}

    def restore(self, state):
        super().restore(state)
        self.right_tags, self.given_tags, self.true_tags, self.wrongly_given = state["tags"]
