"""Matplotlib's figures as SVG inside a page. Text stays text, which the browser's fonts draw."""

import io
import re
import warnings
from collections.abc import Callable
from html import escape
from typing import Any

from matplotlib import style
from matplotlib.axes import Axes
from matplotlib.figure import Figure

# In inches.
FULL_WIDTH, HALF_WIDTH, ROW_HEIGHT = 10.4, 5.0, 0.21

GREY = "#78828e"

# Those who are colour-blind can tell these apart.
_COLORS = ["#1f6fb2", "#e08214", "#009e73", "#cc79a7", "#56b4e9", "#b2182b", "#6a51a3", "#333333"]

_STYLE: dict[str, Any] = {
    "svg.fonttype": "none",
    "text.parse_math": False,
    "font.size": 9.5,
    "text.color": "#1d2630",
    "axes.prop_cycle": f"cycler(color={_COLORS})",
    "axes.edgecolor": "#c3cad2",
    "axes.labelcolor": "#56616e",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.color": "#eceff2",
    "xtick.major.size": 0,
    "ytick.major.size": 0,
    "legend.frameon": False,
    "legend.fontsize": 9,
    "lines.markersize": 5,
}
_NO_METADATA = dict.fromkeys(["Creator", "Date", "Format", "Type"])


def new_figure(width: float, height: float, columns: int = 1) -> tuple[Figure, list[Axes]]:
    figure = Figure((width, height), layout="constrained")
    return figure, list(figure.subplots(1, columns, squeeze=False)[0])


def add_legend(figure: Figure, axes: Axes) -> None:
    figure.legend(*axes.get_legend_handles_labels(), loc="outside upper right", ncols=4)


def as_svg(title: str, draw: Callable[[], Figure]) -> str:
    """The title also keeps the ids of a page's charts apart."""
    svg = io.StringIO()
    with style.context(["default", _STYLE | {"svg.hashsalt": title}]), warnings.catch_warnings():
        # Matplotlib's font only measures the text here, so a glyph that it lacks does no harm.
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        draw().savefig(svg, format="svg", metadata=_NO_METADATA, transparent=True)
    return f'<svg role="img" aria-label="{escape(title)}"{svg.getvalue().partition("<svg")[2]}'


def with_id_prefix(html: str, prefix: str) -> str:
    """Only tags change, and no text: that has its angle brackets escaped."""

    def prefixed(tag: re.Match[str]) -> str:
        return re.sub(r"""( id="|href="#|url\(#)""", rf"\1{prefix}", tag[0])

    return re.sub("<[^<>]*>", prefixed, html)
