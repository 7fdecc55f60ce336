"""Draws the demo: accuracy over the stream, and the latest predictions."""

from collections import deque
from itertools import pairwise
from typing import Any

from rich.console import Console, ConsoleOptions, Group, RenderResult
from rich.panel import Panel
from rich.table import Column, Table
from rich.text import Text

from snowstream.messages.display import printable
from snowstream.model.scoreboard import Scoreboard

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

    def show_scores(self, board: Scoreboard, share_done: float) -> None:
        self._timeline = [(0, 0), *(point[1:] for point in board.timeline())]
        self._share_done = share_done
        right = f"{1 - board.mistakes / board.scored:.1%} right" if board.scored else "none scored"
        self._totals = f"{board.examples:,} messages, {right} so far"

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
            Column("predicted", ratio=2, no_wrap=True),
            Column("sure", justify="right", width=4),
            Column("actual", ratio=2, no_wrap=True),
            box=None,
            expand=True,
            pad_edge=False,
        )
        for message, answer in list(self._latest):
            guess, actual = answer["prediction"], answer.get("actual")
            mark, style = ("✓ ", "green") if guess == actual else ("✗ ", "red")
            table.add_row(
                Text(printable(message)),
                Text(printable(guess or "-")),
                f"{answer['confidence']:.0%}",
                Text(mark + printable(actual), style) if actual else "",
            )
        return table
