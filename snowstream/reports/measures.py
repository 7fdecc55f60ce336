"""Each task's main score: how it is named and spelt, and what is said beside it."""

from collections.abc import Callable, Collection
from typing import NamedTuple

from snowstream.messages.display import short
from snowstream.messages.targets import Task
from snowstream.model.tally import Tally
from snowstream.reports.numbers import percent, quantity
from snowstream.reports.rare import MIN_AVOIDED_SHARE, baseline_caution, unpredicted_sentence
from snowstream.reports.scores import Scores

# A model of a number has had its chance after so many labels.
MIN_NUMBERS_TO_JUDGE = 100


class Measure(NamedTuple):
    """The score by which a task's models are followed over time, and compared."""

    name: str
    of: Callable[[Tally], float | None]
    spell: Callable[[float | None], str]
    in_brief: str

    @property
    def title(self) -> str:
        return self.name[0].upper() + self.name[1:]


MEASURES: dict[Task, Measure] = {
    "class": Measure("accuracy", lambda tally: tally.accuracy, percent, "{} right"),
    "tags": Measure("micro-F1", lambda tally: tally.micro_f1, percent, "F1 {}"),
    "number": Measure(
        "mean absolute error", lambda tally: tally.mean_of("absolute_error"), quantity, "off by {}"
    ),
}


def figure_of(task: Task, tally: Tally) -> str:
    measure = MEASURES[task]
    return measure.in_brief.format(measure.spell(measure.of(tally)))


def lesser_figures(task: Task, tally: Tally) -> dict[str, str]:
    """Those that stand beside the main score, by their titles."""
    if task == "number":
        return {
            "Always the mean": quantity(tally.mean_of("baseline_error")),
            "Interval held": percent(tally.mean_of("covered")),
            "Interval's width": quantity(tally.mean_of("interval_width")),
        }
    first = {"Commonest label": percent(tally.commonest_share)}
    if task == "tags":
        first = {
            "Precision": percent(tally.share_of_tags("given_tags")),
            "Recall": percent(tally.share_of_tags("true_tags")),
            "All tags right": percent(tally.accuracy),
        }
    return first | {"Calibration error": percent(tally.calibration_error)}


def lesser_sentences(task: Task, scores: Scores) -> list[str]:
    first, second, *others = lesser_figures(task, scores.tally).values()
    if task == "number":
        return [
            f"Always answering the mean would be off by {first}.",
            f"The 90% interval held {second} of the labels, and was {others[0]} wide on average.",
        ]
    if task == "tags":
        return [
            f"Precision {first} and recall {second}. All the tags were right in {others[0]}.",
            f"Calibration error {others[1]}, over the tags that had a probability of 10% or more.",
        ]
    return [
        *filter(None, [unpredicted_sentence(scores)]),
        f"Always answering {short(scores.commonest_label)} would score {first}.",
        f"Calibration error {second}: the mean gap between confidence and accuracy.",
    ]


def weakness(task: Task, scores: Scores, thresholds: Collection[str] = ()) -> str | None:
    """To be said wherever the score is given, if a constant would do as well."""
    sums = scores.tally.sums
    if task == "class":
        return baseline_caution(scores, thresholds=thresholds)
    if task == "tags" and sums["true_tags"] and not sums["right_tags"]:
        return "No tag was predicted rightly yet. If tags are rare, give them output.thresholds."
    is_hardly_better = sums["absolute_error"] > (1 - MIN_AVOIDED_SHARE) * sums["baseline_error"]
    if sums["measured"] >= MIN_NUMBERS_TO_JUDGE and is_hardly_better:
        return "The model does hardly better than always answering the mean, or worse."
    return None
