"""Results as Markdown tables, each row printed as soon as it is known."""

from collections.abc import Iterable, Sequence

import numpy as np

from benchmarks.accuracy.peers import Peer
from benchmarks.accuracy.scoring import peer_accuracy, run_snowstream
from benchmarks.accuracy.streams import Row


def print_header(*titles: str) -> None:
    print_row(*titles)
    print("|---|" + "--:|" * (len(titles) - 1), flush=True)


def print_row(*cells: str | float) -> None:
    """
    >>> print_row("spam", 5574, 98.526)
    | spam | 5,574 | 98.53 |
    """
    print("|", " | ".join(map(_format, cells)), "|", flush=True)


def print_comparison(
    streams: Iterable[tuple[str, Sequence[list[Row]]]], peers: Sequence[Peer]
) -> None:
    """One line for each name: the means over that name's samples."""
    print_header("stream", "rows", *peers, "snowstream", "its calibration error")
    for name, samples in streams:
        means = np.mean([_figures(rows, peers) for rows in samples], axis=0)
        print_row(name, len(samples[0]), *means)


def _figures(rows: list[Row], peers: Sequence[Peer]) -> list[float]:
    ours = run_snowstream(rows)
    return [*(peer_accuracy(peer, rows) for peer in peers), ours.accuracy, ours.calibration_error]


def _format(cell: str | float) -> str:
    if isinstance(cell, str):
        return cell
    return f"{cell:,}" if isinstance(cell, int) else f"{cell:.2f}"
