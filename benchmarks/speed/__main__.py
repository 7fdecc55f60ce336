"""Runs the speed benchmarks, prints their tables and draws their chart."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from benchmarks.accuracy.options import Folder, Streams
from benchmarks.accuracy.streams import stream_paths
from benchmarks.speed.figures import draw
from benchmarks.speed.files import compare_training
from benchmarks.speed.interfaces import compare_interfaces
from benchmarks.speed.latency import compare_latency
from benchmarks.speed.python_api import compare_batch_calls, compare_python_api
from benchmarks.speed.registry import compare_formats
from benchmarks.speed.scale import compare_scale
from benchmarks.speed.tables import compare_tables
from benchmarks.speed.throughput import compare_throughput

PARTS = {
    "files": compare_training,
    "tables": compare_tables,
    "python": compare_python_api,
    "batches": compare_batch_calls,
    "throughput": compare_throughput,
    "latency": compare_latency,
    "interfaces": compare_interfaces,
    "registry": compare_formats,
    "scale": compare_scale,
}
Part = StrEnum("Part", list(PARTS))


def main(
    folder: Folder,
    streams: Streams = None,
    parts: Annotated[
        list[Part] | None, typer.Option("--part", help="Only this part. Repeat it for several.")
    ] = None,
    chart: Annotated[Path, typer.Option(help="Where the chart goes.")] = Path("speed.png"),
) -> None:
    """Run it on an idle machine. All of it takes about 40 minutes."""
    paths, comparisons = stream_paths(folder, streams), []
    if not chart.parent.is_dir():
        raise typer.BadParameter(f"{chart.parent} is not a folder.", param_hint="--chart")
    for part in parts or Part:
        for comparison in PARTS[part](paths):
            comparison.print()
            comparisons.append(comparison)
    if not comparisons:
        raise typer.BadParameter("nothing was measured. Name other streams or parts.")
    draw(comparisons, chart)
    print(f"\nThe chart is in {chart}.")


if __name__ == "__main__":
    typer.run(main)
