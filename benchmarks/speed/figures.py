"""What a benchmark gives, and how that is printed and drawn."""

from pathlib import Path
from statistics import geometric_mean
from typing import NamedTuple

import matplotlib.pyplot as plt

from benchmarks.accuracy.tables import print_header, print_row


class Figure(NamedTuple):
    case: str
    ours: float
    theirs: float

    @property
    def ratio(self) -> float:
        return self.ours / self.theirs


class Comparison(NamedTuple):
    title: str
    unit: str
    peer: str
    figures: list[Figure]
    has_mean: bool = False

    @property
    def mean(self) -> float:
        return geometric_mean(figure.ratio for figure in self.figures)

    def print(self) -> None:
        print(f"\n{self.title}, in {self.unit}:\n")
        print_header("", "snowstream", self.peer, "ratio")
        for figure in self.figures:
            print_row(figure.case, _rounded(figure.ours), _rounded(figure.theirs), figure.ratio)
        if self.has_mean:
            print_row("geometric mean", "", "", self.mean)


def _rounded(value: float) -> float:
    return int(float(f"{value:.3g}")) if value >= 100 else float(value)


def _times(ratio: float) -> str:
    return f"{float(f'{ratio:.2g}'):g}\N{MULTIPLICATION SIGN}"


def draw(comparisons: list[Comparison], path: Path) -> None:
    heights = [len(each.figures) + each.has_mean + 1.5 for each in comparisons]
    chart, panels = plt.subplots(
        len(comparisons),
        figsize=(10, 0.3 * sum(heights) + 0.5),
        height_ratios=heights,
        layout="constrained",
        squeeze=False,
    )
    for [panel], comparison in zip(panels, comparisons, strict=True):
        ratios = {figure.case: figure.ratio for figure in comparison.figures}
        if comparison.has_mean:
            ratios["geometric mean"] = comparison.mean
        bars = panel.barh(list(ratios), list(ratios.values()), color="#3b7dd8")
        backing = {"facecolor": "white", "edgecolor": "none", "pad": 1}
        panel.bar_label(bars, fmt=_times, padding=3, bbox=backing)
        panel.axvline(1, color="#555555", linewidth=1, linestyle="--")
        title = f"{comparison.title}, over {comparison.peer}"
        panel.set_title(title, loc="left", fontsize=10)
        panel.set_xlim(0, 1.15 * max(1, *ratios.values()))
        panel.invert_yaxis()
        panel.spines[["top", "right"]].set_visible(False)
    chart.savefig(path, dpi=100)
