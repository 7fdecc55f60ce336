"""A scoreboard's counters at one moment, which add up over shards and subtract over time."""

from collections import Counter
from dataclasses import dataclass, field, fields
from typing import Any

# Confidences are counted by the percent, from which coarser bins are made.
CONFIDENCE_BINS = 100
CALIBRATION_BINS = 10

# Stands for all the labels that have no entry of their own.
OTHER_LABELS = "(other)"

LATE_LABEL_OUTCOMES = ("joined", "early", "duplicate", "corrected", "orphan")


@dataclass(frozen=True)
class Tally:
    totals: Counter[str] = field(default_factory=Counter)
    """examples, learned, scored, mistakes, abstentions, and the scoreboard's events."""
    rejected: Counter[str] = field(default_factory=Counter)
    """By the kind of reason."""
    late_labels: Counter[str] = field(default_factory=Counter)
    """By outcome."""
    predictions: Counter[str | None] = field(default_factory=Counter)
    """By the label that was given out under the `output` settings; None for no prediction."""
    label_scored: Counter[str] = field(default_factory=Counter)
    label_mistakes: Counter[str] = field(default_factory=Counter)
    learner_scored: Counter[str] = field(default_factory=Counter)
    """A learner that had no answer, as when a message lacks a vector, is not scored."""
    learner_mistakes: Counter[str] = field(default_factory=Counter)
    predicted_by_bin: Counter[int] = field(default_factory=Counter)
    """All predictions, by their confidence. The other bins hold only scored ones."""
    predicted_confidence_by_bin: Counter[int] = field(default_factory=Counter)
    scored_by_bin: Counter[int] = field(default_factory=Counter)
    right_by_bin: Counter[int] = field(default_factory=Counter)
    confidence_by_bin: Counter[int] = field(default_factory=Counter)
    wrongly_given: Counter[str] = field(default_factory=Counter)
    """By tag. For tags, `label_scored` counts those that were true, and `label_mistakes` misses."""
    sums: Counter[str] = field(default_factory=Counter)
    """Those of the scoreboard of tags or of a number."""

    def __add__(self, other: "Tally") -> "Tally":
        return Tally(*(a + b for a, b in zip(self._counters(), other._counters(), strict=True)))

    def __sub__(self, other: "Tally") -> "Tally":
        return Tally(*(a - b for a, b in zip(self._counters(), other._counters(), strict=True)))

    def _counters(self) -> list[Counter[Any]]:
        return [getattr(self, counter.name) for counter in fields(self)]

    @property
    def accuracy(self) -> float:
        scored = self.totals["scored"]
        return (scored - self.totals["mistakes"]) / scored if scored else 0.0

    @property
    def commonest_share(self) -> float:
        """The accuracy of always answering the commonest label."""
        return self._commonest_count / max(self.totals["scored"], 1)

    @property
    def beats_commonest_label(self) -> bool | None:
        """Whether it is right more often than always answering that. None before any score."""
        right = self.totals["scored"] - self.totals["mistakes"]
        return right > self._commonest_count if self.totals["scored"] else None

    @property
    def _commonest_count(self) -> int:
        return max(
            (n for label, n in self.label_scored.items() if label != OTHER_LABELS), default=0
        )

    @property
    def calibration_error(self) -> float:
        """The expected gap between confidence and accuracy, over ten bins."""
        gaps = zip(coarsen(self.right_by_bin), coarsen(self.confidence_by_bin), strict=True)
        return sum(abs(right - sure) for right, sure in gaps) / max(self.scored_by_bin.total(), 1)

    @property
    def micro_f1(self) -> float:
        return (
            2 * self.sums["right_tags"] / max(self.sums["given_tags"] + self.sums["true_tags"], 1)
        )

    def share_of_tags(self, name: str) -> float | None:
        """The right ones among `given_tags`, the precision, or among `true_tags`, the recall."""
        return self.sums["right_tags"] / self.sums[name] if self.sums[name] else None

    def mean_of(self, name: str) -> float | None:
        """One of a number's sums, over the scored examples that had a prediction."""
        return self.sums[name] / self.sums["measured"] if self.sums["measured"] else None


def coarsen(by_bin: Counter[int]) -> list[float]:
    """From counts by the percent to counts by calibration bin."""
    width = CONFIDENCE_BINS // CALIBRATION_BINS
    starts = range(0, CONFIDENCE_BINS, width)
    return [sum(by_bin[start + fine] for fine in range(width)) for start in starts]
