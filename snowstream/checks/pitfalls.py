"""Notices files that are read without a fault, and yet teach or score badly."""

from collections import Counter
from contextlib import suppress
from itertools import pairwise

from snowstream.errors import Rejected
from snowstream.messages.reader import MessageReader

MAX_MESSAGES_READ = 300

# The learners' steps and thresholds suit strengths near 1. Counts of words and vectors of
# unit length lie well within these bounds.
LEAST_USUAL_STRENGTH = 0.01
GREATEST_USUAL_STRENGTH = 50

# A real stream has runs too, but its label still changes far more often than this share of what
# a shuffle would give.
SORTED_SHARE_OF_CHANGES = 0.05
# A short file may have this many fewer changes of label than expected, by chance alone.
CHANGES_SPARED_BY_CHANCE = 20


def strength_cautions(reader: MessageReader, sample: list[bytes]) -> list[str]:
    peaks = []
    for value in sample[:: len(sample) // MAX_MESSAGES_READ + 1]:
        with suppress(Rejected):
            fields = reader.read(value).contents()
            if sizes := [abs(each) for field in fields for each in field["strengths"] if each]:
                peaks.append(max(sizes))
    # A few outliers do little harm, so the top tenth is passed over.
    peak = sorted(peaks, reverse=True)[len(peaks) // 10] if peaks else 1
    if LEAST_USUAL_STRENGTH <= peak <= GREATEST_USUAL_STRENGTH:
        return []
    return [
        f"Strengths are far from 1: a row's largest is often about {peak:.2g}. They are used as "
        "they are, so little may be learned. Scale each feature to between -1 and 1. Or give them "
        "as ordinary fields, such as a table's columns, which may have any scale."
    ]


def order_cautions(labels: list[str]) -> list[str]:
    """For a pass that learned as it went. The labels are a sample, in the file's order."""
    changes = sum(label != following for label, following in pairwise(labels))
    counts = Counter(labels).values()
    if_shuffled = sum(count * (1 - count / len(labels)) for count in counts)
    # Two sorted files, joined, have two runs of each label.
    is_in_runs = changes <= max(2 * len(counts), SORTED_SHARE_OF_CHANGES * if_shuffled)
    if not is_in_runs or if_shuffled < 2 * changes + CHANGES_SPARED_BY_CHANCE:
        return []
    return [
        f"The file seems to be sorted by label: in {len(labels):,} sampled rows, the label "
        f"changes {changes:,} time(s). So the accuracy shown says little, and the model may be "
        "worse than it could be. Shuffle the rows, or test on another file."
    ]
