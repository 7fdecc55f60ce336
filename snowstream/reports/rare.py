"""What is said where accuracy misleads: of rare labels, and of a model that beats no constant."""

import math

from snowstream.messages.display import counted, short
from snowstream.model.rankings import GUESSED_LABEL_COUNT
from snowstream.reports.curves import Curve
from snowstream.reports.numbers import decimal, percent, spelled_threshold
from snowstream.reports.scores import Scores

# A sum of probabilities is off if it misses the count by this factor, and by more than chance.
MAX_SUM_FACTOR = 1.25

# A model that avoids less of the mistakes of always answering the commonest label is hardly better.
MIN_AVOIDED_SHARE = 0.05


def ranking_sentence(scores: Scores, label: str) -> str:
    curve = scores.curve(label)
    return (
        f"Average precision {decimal(curve.average_precision)} on {short(label)}, which is rare "
        f"({counted(curve.examples, 'example')}). Chance would score {decimal(curve.chance)}."
    )


def sum_sentence(scores: Scores, label: str) -> str:
    """A rare label's probabilities are all near 0, where the calibration error sees no gap."""
    curve = scores.curve(label)
    total, count = curve.probability_sum, curve.examples
    is_partial = len(scores.curves) > GUESSED_LABEL_COUNT
    facts = (
        f"The probabilities of {short(label)} add up to {'at least ' * is_partial}{total:,.1f}, "
        f"and {count:,} had it"
    )
    is_chance = abs(total - count) <= 2 * math.sqrt(max(total, count))
    if total > MAX_SUM_FACTOR * count and not is_chance:
        return f"{facts}: they are {total / count:.1f} times too high."
    if is_partial:
        return f"{facts}."
    if total * MAX_SUM_FACTOR < count and not is_chance:
        return f"{facts}: they are too low, at {total / count:.0%} of that."
    return f"{facts}: that is {'within chance' if is_chance else 'about right'}."


def baseline_caution(scores: Scores, subject: str = "The model") -> str | None:
    """To be said wherever accuracy is given."""
    tally = scores.tally
    if not scores.labels or tally.accuracy == 1 > tally.commonest_share:
        return None
    if tally.commonest_share == 1:
        return (
            f"Every scored example had the label {short(scores.commonest_label)}, so no model "
            "could do better than always answering that."
        )
    if tally.accuracy - tally.commonest_share >= MIN_AVOIDED_SHARE * (1 - tally.commonest_share):
        return None
    caution = (
        f"{subject} does {'hardly' if tally.beats_commonest_label else 'no'} better than always "
        f"answering {short(scores.commonest_label)}, the commonest label."
    )
    for label in scores.rare_labels:
        curve = scores.curve(label)
        if _ranks_well(curve) and (point := curve.best_point):
            return (
                f"{caution} Yet it ranks {short(label)} well above chance, so use a threshold: "
                f"output.thresholds={{{short(label)}: {spelled_threshold(point.threshold)}}} "
                f"finds {percent(point.recall)} of it, at {percent(point.precision)} precision."
            )
    return caution


def _ranks_well(curve: Curve) -> bool:
    """Twice chance, and beyond what two lucky examples at the top would add."""
    return (curve.average_precision or 0) > 2 * curve.chance + 2 / curve.examples
