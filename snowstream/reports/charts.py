"""A report's charts, for one model or for several side by side."""

import math
from collections import Counter
from collections.abc import Mapping
from datetime import UTC, datetime
from itertools import accumulate

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, MaxNLocator, PercentFormatter

from snowstream.monitoring.tally import coarsen
from snowstream.reports.drawing import FULL_WIDTH, GREY, HALF_WIDTH, ROW_HEIGHT, new_figure
from snowstream.reports.scores import Scores
from snowstream.reports.tables import short

# A point of the timeline stands for enough examples that it shows more than noise.
MAX_WINDOWS = 60
MIN_WINDOW_EXAMPLES = 100

# A bin of confidence with less of the examples than this is left out: it shows only noise.
MIN_BIN_SHARE = 0.001

MAX_MATRIX_LABELS = 10
MAX_CONFUSION_BARS = 15
MAX_RECALL_ROWS = 100
MAX_ROWS_IN_ONE_COLUMN = 16
MAX_TICK_CELLS = 36

Models = Mapping[str, Scores]


def accuracy_over_time(models: Models) -> Figure:
    figure, (axes,) = new_figure(FULL_WIDTH, 3.3)
    for index, (name, scores) in enumerate(models.items()):
        total = scores.tally.totals["scored"]
        windows = scores.windows(max(5, min(MAX_WINDOWS, total // MIN_WINDOW_EXAMPLES)))
        ends = list(accumulate(window.scored for window in windows))
        recent = [1 - window.mistakes / window.scored for window in windows]
        label = name if len(models) > 1 else f"in each stretch of about {total // len(ends):,}"
        axes.plot(ends, recent, ".-", color=f"C{index}", label=label)
        if len(models) == 1:
            mistakes = accumulate(window.mistakes for window in windows)
            so_far = [1 - wrong / end for wrong, end in zip(mistakes, ends, strict=True)]
            axes.plot(ends, so_far, "--", color=GREY, label="so far")
    axes.set(xlabel="examples scored", ylabel="accuracy", xlim=(0, total * 1.01))
    axes.set_ylim(max(axes.get_ylim()[0], -0.02), min(axes.get_ylim()[1], 1.005))
    axes.xaxis.set_major_locator(MaxNLocator(8, integer=True, steps=[1, 2, 2.5, 5, 10]))
    axes.xaxis.set_major_formatter(FuncFormatter(lambda x, _: _count_and_time(x, scores)))
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    _legend(figure, axes)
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
        least = max(1, MIN_BIN_SHARE * tally.totals["scored"])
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
    _legend(figure, axes)
    return figure


def cutoffs(models: Models) -> Figure:
    figure, (axes,) = new_figure(HALF_WIDTH, 3.9)
    for index, (name, scores) in enumerate(models.items()):
        steps, answered, right = zip(*map(scores.cutoff, range(100)), strict=True)
        accuracies = [math.nan if share is None else share for share in right]
        prefix = f"{name}: " if len(models) > 1 else ""
        axes.plot(steps, accuracies, color=f"C{index}", label=f"{prefix}right, of those answered")
        axes.plot(steps, answered, ":", color=f"C{index}", label=f"{prefix}answered")
    axes.set(xlabel="output.min_confidence", xlim=(0, 1))
    axes.set_ylim(max(axes.get_ylim()[0], -0.02), min(axes.get_ylim()[1], 1.02))
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    _legend(figure, axes, columns=2)
    return figure


def confusion_matrix(scores: Scores) -> Figure:
    counts = Counter({(actual, predicted): n for actual, predicted, n in scores.confusions})
    for score in scores.labels:
        counts[score.label, score.label] = round(score.recall * score.examples)
    labels = [score.label for score in scores.labels]
    columns = list(dict.fromkeys([*labels, *(predicted for _, predicted in counts)]))
    figure, (axes,) = new_figure(HALF_WIDTH, 2.2 + 0.26 * len(labels))
    shares = [[counts[x.label, column] / x.examples for column in columns] for x in scores.labels]
    axes.pcolormesh(shares, cmap="Blues", vmin=0, vmax=1.15, edgecolors="white")
    for y, label in enumerate(labels):
        for x, column in enumerate(columns):
            color, text = "white" if shares[y][x] > 0.6 else "black", f"{counts[label, column]:,}"
            size = 10 if len(columns) <= 5 else 7
            axes.text(x + 0.5, y + 0.5, text, color=color, size=size, ha="center", va="center")
    names = [short(label, 20) for label in columns]
    centres = [index + 0.5 for index in range(len(columns))]
    axes.set_yticks(centres[: len(labels)], names[: len(labels)])
    axes.set_xticks(centres, names)
    if max(map(len, names)) * len(names) > 32:
        axes.set_xticks(centres, names, rotation=35, ha="right", rotation_mode="anchor")
    axes.set(xlabel="predicted", ylabel="true label", frame_on=False)
    axes.invert_yaxis()
    axes.grid(False)
    return figure


def confusion_bars(models: Models) -> Figure:
    counts = [Counter({(a, b): n for a, b, n in scores.confusions}) for scores in models.values()]
    pairs = [pair for pair, _ in sum(counts, Counter()).most_common(MAX_CONFUSION_BARS)]
    row_height = ROW_HEIGHT * (0.6 + 0.55 * len(models))
    figure, (axes,) = new_figure(FULL_WIDTH, 0.9 + row_height * len(pairs))
    thickness = 0.75 / len(models)
    for index, (name, count) in enumerate(zip(models, counts, strict=True)):
        places = [y + thickness * (index + 0.5) - 0.375 for y in range(len(pairs))]
        bars = axes.barh(places, [count[pair] for pair in pairs], thickness, label=name)
        axes.bar_label(bars, fmt="{:,.0f}", padding=3, size=8)
    names = [f"{short(a, MAX_TICK_CELLS)}  →  {short(b, MAX_TICK_CELLS)}" for a, b in pairs]
    _name_rows(axes, names, len(names))
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.set_xlabel("times")
    if len(models) > 1:
        _legend(figure, axes)
    return figure


def recalls(models: Models, width: float) -> Figure:
    """The commonest labels, the lowest recall first."""
    by_label = [{x.label: x.recall for x in scores.labels} for scores in models.values()]
    shown = sorted(next(iter(models.values())).labels[:MAX_RECALL_ROWS], key=lambda x: x.recall)
    columns = 1 if len(shown) <= MAX_ROWS_IN_ONE_COLUMN else 2
    rows = math.ceil(len(shown) / columns)
    is_half = width == HALF_WIDTH
    height = 2.2 + 0.26 * rows if is_half else 1 + ROW_HEIGHT * rows
    figure, panels = new_figure(width, height, columns)
    for column, axes in enumerate(panels):
        part = shown[column * rows : (column + 1) * rows]
        for index, (name, recall) in enumerate(zip(models, by_label, strict=True)):
            values = [recall[score.label] for score in part]
            if len(models) == 1:
                bars = axes.barh(range(len(part)), values, 0.7)
                axes.bar_label(bars, fmt="{:.0%}", padding=3, size=8)
            else:
                marker = "oDs^vPX*"[index % 8]
                axes.plot(values, range(len(part)), marker, alpha=0.8, label=name, clip_on=False)
        cells = 20 if is_half else MAX_TICK_CELLS
        _name_rows(axes, [f"{short(x.label, cells)} ({x.examples:,})" for x in part], rows)
        axes.grid(len(models) > 1, axis="y")
        axes.set(xlabel="recall", xlim=(0, 1), xticks=[0, 0.25, 0.5, 0.75, 1])
        axes.xaxis.set_major_formatter(PercentFormatter(1))
    if len(models) > 1:
        _legend(figure, panels[0])
    return figure


def _name_rows(axes: Axes, names: list[str], rows: int) -> None:
    axes.set_yticks(range(len(names)), names, size=8.5)
    axes.set_ylim(rows - 0.4, -0.6)
    axes.grid(False, axis="y")


def _legend(figure: Figure, axes: Axes, columns: int = 4) -> None:
    figure.legend(*axes.get_legend_handles_labels(), loc="outside upper right", ncols=columns)
