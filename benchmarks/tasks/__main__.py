"""Prints the tables of docs/tags-and-numbers.md, for folders of streams."""

from enum import StrEnum
from pathlib import Path
from statistics import geometric_mean
from typing import Annotated

import typer

from benchmarks.accuracy.streams import stream_paths
from benchmarks.accuracy.tables import print_header, print_row
from benchmarks.tasks import scoring, speed
from benchmarks.tasks.scoring import Row

# The peers are not run here. The page says how these were measured.
RECORDED = {
    "tags": {
        "tuned VW": {"goemotions": 44.95, "reuters_modapte": 80.72, "yeast": 61.15},
        "0.1.0 for each tag": {"goemotions": 43.13, "reuters_modapte": 82.20, "yeast": 62.27},
    },
    "number": {
        "tuned VW": {
            "bike_sharing": 95.99,
            "california_housing": 48_869,
            "diamonds": 629.22,
            "movie_valence": 1.263,
        },
        "refit": {"bike_sharing": 49.61, "california_housing": 33_924, "diamonds": 307.22},
        "prototype": {
            "bike_sharing": 40.94,
            "california_housing": 37_342,
            "diamonds": 372.76,
            "movie_valence": 1.287,
        },
    },
}
ORDER_ROWS = 10_000
LATE_BY = 500

Streams = dict[str, list[Row]]


class Table(StrEnum):
    ACCURACY = "accuracy"
    ORDER = "order"
    SPEED = "speed"


def task_of(rows: list[Row]) -> str:
    return "tags" if isinstance(rows[0].label, list) else "number"


def figure(value: float | None) -> str:
    """
    >>> figure(35388.2), figure(1.23694), figure(None)
    ('35,388', '1.237', '-')
    """
    return "-" if value is None else f"{value:,.0f}" if value >= 1000 else f"{value:#.4g}"


def print_accuracy(streams: Streams, task: str) -> None:
    peers, ratios = RECORDED[task], []
    honesty = "calibration error" if task == "tags" else "inside the interval"
    print_header("stream", "rows", *peers, "snowstream", honesty)
    for name, rows in streams.items():
        if task_of(rows) == task:
            run = scoring.prompt(rows)
            scores = [*(peer.get(name) for peer in peers.values()), run.score]
            print_row(name, len(rows), *map(figure, scores), f"{run.honesty:.1f}%")
            if refit := peers.get("refit", {}).get(name):
                ratios.append(run.score / refit)
    if ratios:
        print(f"\nIts error over the refit's, by geometric mean: {geometric_mean(ratios):.2f}")
    print()


def print_order(streams: Streams) -> None:
    print_header("stream", "a file", "sorted", f"late by {LATE_BY}", "and sorted")
    for name, rows in streams.items():
        first, both = rows[:ORDER_ROWS], (False, True)
        runs = [scoring.held_out(first, is_sorted=x) for x in both]
        runs += [scoring.late(first, LATE_BY, is_sorted=x) for x in both]
        print_row(name, *(f"{figure(run.score)} ({run.honesty:.0f}%)" for run in runs))
    print()


def print_speed(streams: Streams) -> None:
    print_header("stream", "µs", "as a class", "ratio", "River's forest", "times faster")
    for name, rows in streams.items():
        own = speed.microseconds(rows, task_of(rows))
        as_class = speed.microseconds(speed.as_classes(rows), "class")
        river = None if "text" in rows[0].fields else speed.river_microseconds(rows, task_of(rows))
        beside = [f"{river:,.0f}", f"{river / own:.1f}"] if river else ["-", "-"]
        print_row(name, f"{own:.1f}", f"{as_class:.1f}", own / as_class, *beside)


def main(
    folders: Annotated[
        list[Path], typer.Argument(exists=True, file_okay=False, help="Of NAME.jsonl.gz streams.")
    ],
    tables: Annotated[list[Table] | None, typer.Option("--table", help="Only this one.")] = None,
) -> None:
    """Each message's `label` is a list of tags, or a number."""
    streams = {
        name: scoring.read_rows(path)
        for folder in folders
        for name, path in sorted(stream_paths(folder).items())
    }
    chosen = tables or list(Table)
    if Table.ACCURACY in chosen:
        for task in RECORDED:
            print_accuracy(streams, task)
    if Table.ORDER in chosen:
        print_order(streams)
    if Table.SPEED in chosen:
        print_speed(streams)


if __name__ == "__main__":
    typer.run(main)
