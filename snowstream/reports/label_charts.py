"""A report's charts of labels: which are confused, and which are missed."""

import math
from collections import Counter

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from snowstream.messages.display import short
from snowstream.reports.drawing import (
    FULL_WIDTH,
    HALF_WIDTH,
    ROW_HEIGHT,
    add_legend,
    new_figure,
)
from snowstream.reports.scores import Models, Scores

MAX_MATRIX_LABELS = 10
MAX_CONFUSION_BARS = 15
MAX_RECALL_ROWS = 100
MAX_ROWS_IN_ONE_COLUMN = 16
MAX_TICK_CELLS = 36

# Keeps an arrow or a count in its place after a label that is written right to left.
_LEFT_TO_RIGHT = "\u200e"


def confusion_matrix(scores: Scores) -> Figure:
    counts = Counter({(actual, predicted): n for actual, predicted, n in scores.confusions})
    for score in scores.labels:
        counts[score.label, score.label] = round(score.recall * score.examples)
    labels = [score.label for score in scores.labels]
    columns = list(dict.fromkeys([*labels, *(predicted for _, predicted in counts)]))
    figure, (axes,) = new_figure(HALF_WIDTH, 2.2 + 0.26 * len(labels))
    shares = [[counts[x.label, column] / x.examples for column in columns] for x in scores.labels]
    axes.pcolormesh(shares, cmap="Blues", vmin=0, vmax=1.15, edgecolors="white")
    widest = len(f"{max(counts.values()):,}") + 1
    for y, label in enumerate(labels):
        for x, column in enumerate(columns):
            color, text = "white" if shares[y][x] > 0.6 else "black", f"{counts[label, column]:,}"
            size = min(10, 330 / len(columns) / widest)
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
    names = [
        f"{short(a, MAX_TICK_CELLS)}{_LEFT_TO_RIGHT}  →  {short(b, MAX_TICK_CELLS)}"
        for a, b in pairs
    ]
    _name_rows(axes, names, len(names))
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.set_xlabel("times")
    if len(models) > 1:
        add_legend(figure, axes)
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
        _name_rows(
            axes, [f"{short(x.label, cells)}{_LEFT_TO_RIGHT} ({x.examples:,})" for x in part], rows
        )
        axes.grid(len(models) > 1, axis="y")
        axes.set(xlabel="recall", xlim=(0, 1), xticks=[0, 0.25, 0.5, 0.75, 1])
        axes.xaxis.set_major_formatter(PercentFormatter(1))
    if len(models) > 1:
        add_legend(figure, panels[0])
    return figure


def _name_rows(axes: Axes, names: list[str], rows: int) -> None:
    axes.set_yticks(range(len(names)), names, size=8.5)
    axes.set_ylim(rows - 0.4, -0.6)
    axes.grid(False, axis="y")
