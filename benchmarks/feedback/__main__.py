"""Prints the tables of real feedback: a folder's streams, and generated payments."""

from collections.abc import Sequence
from typing import Annotated

import numpy as np
import typer

from benchmarks.accuracy.options import FRESH_SEED, Folder, Seed, Streams
from benchmarks.accuracy.peers import labels_of
from benchmarks.accuracy.streams import Row, read_streams
from benchmarks.accuracy.tables import print_header, print_row
from benchmarks.feedback import fraud
from benchmarks.feedback.contenders import River, Snowstream, Vowpal
from benchmarks.feedback.payments import payments
from benchmarks.feedback.schedules import SCHEDULES

PAYMENT_SEEDS = 5

Rows = Annotated[int, typer.Option(min=1000, help="Only the first so many of each stream.")]
RiverLabels = Annotated[int, typer.Option(help="River skips a stream with more labels than this.")]
Payments = Annotated[int, typer.Option("--payments", help="For each seed. 0 skips them.")]


def print_stream(name: str, rows: list[Row], river_labels: int) -> None:
    labels = [row.label for row in rows]
    schedules = [list(schedule(labels)) for schedule in SCHEDULES.values()]
    kinds = {"snowstream": Snowstream, "vw": Vowpal}
    if len(labels_of(rows)) <= river_labels:
        kinds["river"] = River
    for title, kind in kinds.items():
        print_row(f"{name}, {title}", *map(kind(rows).accuracy, schedules))


def print_payments(count: int, seeds: Sequence[int]) -> None:
    """Flagged shares are the worst of any seed, and the other figures are means."""
    made = {seed: payments(count, seed) for seed in seeds}
    titles = ["flagged after a file", "flagged in a day", "average precision", "sum / frauds"]
    print_header("labels", *titles)
    for feedback in fraud.Feedback:
        figures = np.array([fraud.run_snowstream(made[seed], feedback, seed) for seed in seeds])
        after_file, in_a_day = figures[:, :2].max(axis=0)
        precision, total = figures[:, 2:].mean(axis=0)
        after_file = "" if feedback is fraud.Feedback.PROMPT else after_file
        print_row(feedback, after_file, in_a_day, f"{precision:.3f}", total)
    precision = np.mean([fraud.batch_average_precision(made[seed]) for seed in seeds])
    print_row("batch logistic regression", "", "", f"{precision:.3f}", "")


def main(
    folder: Folder,
    streams: Streams = None,
    rows: Rows = 5000,
    river_labels: RiverLabels = 4,
    count: Payments = 100_000,
    seed: Seed = FRESH_SEED,
) -> None:
    """Prints accuracy in percent under each schedule of labels, and then the payments' figures."""
    print_header("stream", *SCHEDULES)
    for name, all_rows in read_streams(folder, streams):
        print_stream(name, all_rows[:rows], river_labels)
    if count:
        print()
        print_payments(count, range(seed, seed + PAYMENT_SEEDS))


if __name__ == "__main__":
    typer.run(main)
