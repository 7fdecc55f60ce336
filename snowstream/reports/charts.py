"""A report's charts of accuracy and confidence, for one model or for several side by side."""

import math
from datetime import UTC, datetime
from itertools import accumulate

from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, MaxNLocator, PercentFormatter

from snowstream.messages.targets import Task
from snowstream.model.tally import coarsen
from snowstream.reports.curves import TARGET_PRECISIONS
from snowstream.reports.drawing import (
    FULL_WIDTH,
    GREY,
    HALF_WIDTH,
    add_legend,
    new_figure,
)
from snowstream.reports.measures import MEASURES
from snowstream.reports.numbers import spelled_threshold
from snowstream.reports.scores import Models, Scores, Stretch

# A point of the timeline stands for enough examples that it shows more than noise.
MAX_WINDOWS = 60
MIN_WINDOW_EXAMPLES = 100

# A bin of confidence with less of the examples than this is left out: it shows only noise.
MIN_BIN_SHARE = 0.001

# The accuracy of fewer answers than this is not drawn.
MIN_ANSWERS = 20

# Thresholds that are nearer than this in recall would be written over each other.
MIN_MARK_GAP = 0.08


def score_over_time(models: Models, task: Task) -> Figure:
    figure, (axes,) = new_figure(FULL_WIDTH, 3.3)
    for index, (name, scores) in enumerate(models.items()):
        total = scores.tally.totals["scored"]
        windows = scores.windows(max(5, min(MAX_WINDOWS, total // MIN_WINDOW_EXAMPLES)))
        ends = list(accumulate(window.scored for window in windows))
        recent = [window.score(task) for window in windows]
        label = name if len(models) > 1 else f"in each stretch of about {total // len(ends):,}"
        axes.plot(ends, recent, ".-", color=f"C{index}", label=label)
        if len(models) == 1:
            so_far = [each.score(task) for each in accumulate(windows, Stretch.joined)]
            axes.plot(ends, so_far, "--", color=GREY, label="so far")
    axes.set(xlabel="examples scored", ylabel=MEASURES[task].name, xlim=(0, total * 1.01))
    if task == "number":
        axes.set_ylim(bottom=0)
    else:
        axes.set_ylim(max(axes.get_ylim()[0], -0.02), min(axes.get_ylim()[1], 1.005))
        axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.xaxis.set_major_locator(MaxNLocator(8, integer=True, steps=[1, 2, 2.5, 5, 10]))
    axes.xaxis.set_major_formatter(FuncFormatter(lambda x, _: _count_and_time(x, scores)))
    add_legend(figure, axes)
    return figure


def _count_and_time(count: float, scores: Scores) -> str:
    ends = accumulate(stretch.scored for stretch in scores.stretches)
    time = next((x.time for x, end in zip(scores.stretches, ends, strict=True) if end >= count), 0)
    try:
        moment = f"\n{datetime.fromtimestamp(time / 1000, UTC):%d %b %H:%M}" if time else ""
    except (ValueError, OverflowError):  # A record may claim any time.
        moment = ""
    return f"{count:,.0f}{moment}"


def reliability(models: Models) -> Figure:
    figure, (axes,) = new_figure(HALF_WIDTH, 3.9)
    axes.plot([0, 1], [0, 1], "--", color=GREY, linewidth=1, label="perfect")
    for index, (name, scores) in enumerate(models.items()):
        tally = scores.tally
        sums = map(coarsen, (tally.scored_by_bin, tally.confidence_by_bin, tally.right_by_bin))
        least = max(1, MIN_BIN_SHARE * tally.scored_by_bin.total())
        bins = [
            (n, sure / n, right / n) for n, sure, right in zip(*sums, strict=True) if n >= least
        ]
        counts, confidences, accuracies = zip(*bins, strict=True)
        areas = [10 + 290 * count / sum(counts) for count in counts]
        axes.plot(confidences, accuracies, color=f"C{index}", linewidth=1.2, label=name)
        axes.scatter(confidences, accuracies, areas, color=f"C{index}", alpha=0.8, clip_on=False)
    axes.set(xlabel="confidence", ylabel="accuracy", xlim=(0, 1), ylim=(0, 1))
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    add_legend(figure, axes)
    return figure


def cutoffs(models: Models) -> Figure:
    figure, (axes,) = new_figure(HALF_WIDTH, 3.9)
    for index, (name, scores) in enumerate(models.items()):
        steps = [scores.cutoff(percent) for percent in range(100)]
        floors = [step.min_confidence for step in steps]
        least = min(MIN_ANSWERS / scores.tally.totals["scored"], 1)
        right = [(x.accuracy or 0) if x.answered >= least else math.nan for x in steps]
        labels = (name, None) if len(models) > 1 else ("right, of those answered", "answered")
        axes.plot(floors, right, color=f"C{index}", label=labels[0])
        axes.plot(floors, [x.answered for x in steps], ":", color=f"C{index}", label=labels[1])
    axes.set(xlabel="output.min_confidence", xlim=(0, 1))
    axes.set_ylim(max(axes.get_ylim()[0], -0.02), min(axes.get_ylim()[1], 1.02))
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    add_legend(figure, axes)
    return figure


def precision_recall(models: Models, label: str, width: float) -> Figure:
    figure, (axes,) = new_figure(width, 3.9)
    for index, (name, scores) in enumerate(models.items()):
        curve = scores.curve(label)
        recalls, precisions = [x.recall for x in curve.points], [x.precision for x in curve.points]
        # A step's width is its gain in recall, so the area beneath is the average precision.
        steps = [0, *recalls][: 2 * len(recalls)], [*precisions[:1], *precisions]
        axes.plot(*steps, drawstyle="steps-pre", color=f"C{index}", label=name, clip_on=False)
    axes.axhline(curve.chance, linestyle="--", color=GREY, linewidth=1, label="chance")
    if len(models) == 1:
        marked: list[float] = []
        for point in filter(None, [curve.best_point, *map(curve.at_precision, TARGET_PRECISIONS)]):
            if all(abs(point.recall - recall) >= MIN_MARK_GAP for recall in marked):
                marked.append(point.recall)
                place, text = (point.recall, point.precision), spelled_threshold(point.threshold)
                axes.plot(*place, "o", color="C1", clip_on=False)
                axes.annotate(text, place, (5, 5), textcoords="offset points", size=8.5)
        axes.plot([], [], "o", color="C1", label="threshold")
    axes.set(xlabel="recall", ylabel="precision", xlim=(0, 1), ylim=(-0.01, 1))
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    add_legend(figure, axes)
    return figure
