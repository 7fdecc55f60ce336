"""What is said where accuracy misleads: of rare labels, and of a model that beats no constant."""

import math
from collections.abc import Collection

from snowstream.messages.display import counted, short
from snowstream.model.rankings import GUESSED_LABEL_COUNT
from snowstream.model.tally import OTHER_LABELS
from snowstream.reports.curves import Curve
from snowstream.reports.numbers import decimal, percent, spelled_threshold
from snowstream.reports.scores import Scores

# A sum of probabilities is off if it misses the count by this factor, and by more than chance.
MAX_SUM_FACTOR = 1.25

# A model that avoids less of the mistakes of always answering the commonest label is hardly better.
MIN_AVOIDED_SHARE = 0.05

# Every model begins with a few examples that have no prediction. They go unsaid up to this share.
MAX_UNPREDICTED_SHARE = 0.05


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


def unpredicted_sentence(scores: Scores) -> str | None:
    """To be said after the accuracy, where examples with no prediction pull it down."""
    # Mistakes between labels that were merged later are filed with them, but had a confidence.
    count = min(scores.unpredicted.total(), scores.tally.scored_by_bin[0])
    if count <= MAX_UNPREDICTED_SHARE * scores.tally.totals["scored"]:
        return None
    return (
        f"The mistakes include {counted(count, 'example')} with no prediction: there is none "
        "until two labels have been learned."
    )


def baseline_caution(
    scores: Scores, subject: str = "The model", thresholds: Collection[str] = ()
) -> str | None:
    """To be said wherever accuracy is given. It judges only the examples that had a prediction.

    `thresholds` are the labels that have one in `output.thresholds`.
    """
    predicted = scores.tally.label_scored - scores.unpredicted
    total = predicted.total()
    del predicted[OTHER_LABELS]
    if not predicted:
        return None
    ((commonest, count),) = predicted.most_common(1)
    if count == total:
        return (
            f"Every example that was predicted and scored had the label {short(commonest)}, so no "
            "model could do better than always answering that."
        )
    right = scores.tally.totals["scored"] - scores.tally.totals["mistakes"]
    if right - count >= MIN_AVOIDED_SHARE * (total - count):
        return None
    caution = (
        f"{subject} does {'hardly' if right > count else 'no'} better than always "
        f"answering {short(commonest)}, the commonest label."
    )
    for label in scores.rare_labels:
        curve = scores.curve(label)
        if _ranks_well(curve) and (point := curve.best_point):
            if label in thresholds:
                return None  # Accuracy is that of the likeliest label, which is not what is given.
            return (
                f"{caution} Yet it ranks {short(label)} well above chance, so use a threshold: "
                f"output.thresholds={{{short(label)}: {spelled_threshold(point.threshold)}}} "
                f"finds {percent(point.recall)} of it, at {percent(point.precision)} precision."
            )
    return caution


def _ranks_well(curve: Curve) -> bool:
    """Twice chance, and beyond what two lucky examples at the top would add."""
    return (curve.average_precision or 0) > 2 * curve.chance + 2 / curve.examples
