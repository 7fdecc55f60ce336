"""Draws the demo: accuracy over the stream, and the latest predictions."""

from collections import deque
from itertools import pairwise
from typing import Any

from rich.console import Console, ConsoleOptions, Group, RenderResult
from rich.panel import Panel
from rich.table import Column, Table
from rich.text import Text

from snowstream.messages.display import printable
from snowstream.messages.targets import UNNAMED
from snowstream.model.head import Head
from snowstream.reports.measures import MEASURES, figure_of
from snowstream.reports.numbers import quantity

CHART_ROWS = 10
LATEST_ROWS = 6
MAX_WIDTH = 100
_EIGHTHS = " ▁▂▃▄▅▆▇█"
_AXIS_WIDTH = 6


class DemoView:
    """The demo's live display in the terminal."""

    def __init__(self, title: str, note: str) -> None:
        self._title, self._note = title, note
        self._latest: deque[tuple[str, dict[str, Any]]] = deque(maxlen=LATEST_ROWS)
        self._timeline: list[tuple[int, int]] = []
        self._share_done = 0.0
        self._totals = ""
        self._names = [UNNAMED]

    def show_scores(self, heads: list[Head], share_done: float) -> None:
        """The chart is of the first class or, with none, of the first tags or number."""
        heads = sorted(heads, key=lambda head: list(MEASURES).index(head.task))
        board, self._names = heads[0].scoreboard, [head.name for head in heads]
        self._timeline = [(0, 0), *(point[1:3] for point in board.timeline())]
        self._share_done = share_done
        scores = ", ".join(
            f"{head.name} {figure_of(head.task, head.scoreboard.tally())}".strip()
            for head in heads
            if head.scoreboard.scored
        )
        self._totals = f"{board.examples:,} messages, {scores or 'none scored'} so far"

    def show_prediction(self, message: str, prediction: dict[str, Any]) -> None:
        self._latest.append((message, prediction))

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        width = min(options.max_width, MAX_WIDTH)
        chart = self._chart(max(1, width - 4 - _AXIS_WIDTH))
        body = Group(*chart, Text(self._note, style="dim"), Text(), self._table())
        title = Text(printable(self._title), style="bold")
        yield Panel(body, title=title, subtitle=Text(self._totals), width=width)

    def _accuracies(self, columns: int) -> list[float]:
        points = self._timeline
        columns = min(round(columns * self._share_done), len(points) - 1)
        if columns < 1:
            return []
        edges = [points[index * (len(points) - 1) // columns] for index in range(columns + 1)]
        return [1 - (b[1] - a[1]) / (b[0] - a[0]) for a, b in pairwise(edges)]

    def _chart(self, columns: int) -> list[Text]:
        accuracies, lines = self._accuracies(columns), []
        for row in reversed(range(CHART_ROWS)):
            label = f"{(row + 1) / CHART_ROWS:.0%}" if row % 5 == 4 else ""
            line = Text.assemble((f"{label:>4} │", "dim"))
            for accuracy in accuracies:
                eighths = round((accuracy * CHART_ROWS - row) * 8)
                colour = "green" if accuracy >= 0.85 else "yellow" if accuracy >= 0.6 else "red"
                line.append(_EIGHTHS[max(0, min(8, eighths))], colour)
            lines.append(line)
        return lines

    def _table(self) -> Table:
        table = Table(
            Column("message", ratio=5, no_wrap=True),
            *(Column(name or "predicted", ratio=3, no_wrap=True) for name in self._names),
            box=None,
            expand=True,
            pad_edge=False,
        )
        for message, prediction in list(self._latest):
            answers = prediction.get("targets", {UNNAMED: prediction})
            table.add_row(Text(printable(message)), *(_cell(answers[x]) for x in self._names))
        return table


def _cell(answer: dict[str, Any]) -> Text:
    """The prediction, and then the label where that is another."""
    guess, actual = answer["prediction"], answer.get("actual")
    said, is_right = _spelled(guess), guess == actual
    if interval := answer.get("interval"):
        said += f" ±{quantity((interval[1] - interval[0]) / 2, 2)}"
        is_right = actual is not None and interval[0] <= actual <= interval[1]
    elif isinstance(guess, list):
        is_right = sorted(guess) == actual
    elif "confidence" in answer:
        said += f" {answer['confidence']:.0%}"
    if actual is None:
        return Text(said)
    if is_right:
        return Text.assemble(("✓ ", "green"), said)
    return Text.assemble(("✗ ", "red"), said, (f" → {_spelled(actual)}", "red"))


def _spelled(truth: str | list[str] | float | None) -> str:
    if isinstance(truth, float):
        return quantity(truth, 3)
    return printable(" ".join(truth) if isinstance(truth, list) else truth or "") or "-"
