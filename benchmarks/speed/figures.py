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

    def print(self) -> None:
        print(f"\n{self.title}, in {self.unit}:\n")
        print_header("", "snowstream", self.peer, "ratio")
        for figure in self.figures:
            print_row(figure.case, _rounded(figure.ours), _rounded(figure.theirs), figure.ratio)
        if self.has_mean:
            print_row("geometric mean", "", "", geometric_mean(f.ratio for f in self.figures))


def _rounded(value: float) -> float:
    return int(float(f"{value:.3g}")) if value >= 100 else float(value)


def draw(comparisons: list[Comparison], path: Path) -> None:
    heights = [len(comparison.figures) + 1.5 for comparison in comparisons]
    chart, panels = plt.subplots(
        len(comparisons),
        figsize=(8, 0.3 * sum(heights) + 0.5),
        height_ratios=heights,
        layout="constrained",
        squeeze=False,
    )
    for [panel], comparison in zip(panels, comparisons, strict=True):
        cases, ratios = zip(*((f.case, f.ratio) for f in comparison.figures), strict=True)
        bars = panel.barh(cases, ratios, color="#3b7dd8")
        panel.bar_label(bars, fmt="%.2f\N{MULTIPLICATION SIGN}", padding=3)
        panel.axvline(1, color="#555555", linewidth=1, linestyle="--")
        panel.set_title(f"{comparison.title}, over {comparison.peer}", loc="left", fontsize=10)
        panel.set_xlim(0, 1.15 * max(1, *ratios))
        panel.invert_yaxis()
        panel.spines[["top", "right"]].set_visible(False)
    chart.savefig(path, dpi=100)
