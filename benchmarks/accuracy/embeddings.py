"""What a sentence embedding beside the text adds."""

from pathlib import Path
from typing import Annotated

import typer

from benchmarks.accuracy.generated import with_vectors
from benchmarks.accuracy.options import Folder, Streams
from benchmarks.accuracy.scoring import run_snowstream
from benchmarks.accuracy.sentence_vectors import cached_vectors
from benchmarks.accuracy.streams import read_streams
from benchmarks.accuracy.tables import print_header, print_row

Cache = Annotated[Path, typer.Option(help="Keeps the vectors between runs.")]
DEFAULT_CACHE = Path.home() / ".cache" / "snowstream-benchmarks"


def main(folder: Folder, streams: Streams = None, cache: Cache = DEFAULT_CACHE) -> None:
    """Prints accuracy in percent, for the streams that have a `text`. It downloads the model."""
    print_header("stream", "text", "text and vector", "its calibration error")
    for name, rows in read_streams(folder, streams):
        if not all("text" in row.fields for row in rows):
            typer.echo(f"Left out {name}: not every row has a `text`.", err=True)
            continue
        vectors = cached_vectors([row.fields["text"] for row in rows], cache)
        both = run_snowstream(with_vectors(rows, vectors))
        print_row(name, run_snowstream(rows).accuracy, both.accuracy, both.calibration_error)


if __name__ == "__main__":
    typer.run(main)
