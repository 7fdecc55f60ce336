"""snowstream beside Vowpal Wabbit and River, on a folder of streams."""

from typing import Annotated

import typer

from benchmarks.accuracy.generated import as_flags
from benchmarks.accuracy.options import Folder, Peers, Streams
from benchmarks.accuracy.peers import Peer
from benchmarks.accuracy.streams import read_streams
from benchmarks.accuracy.tables import print_comparison

Flags = Annotated[bool, typer.Option("--flags", help="Send words as {word: true}; drop numbers.")]


def main(
    folder: Folder, streams: Streams = None, peers: Peers = None, flags: Flags = False
) -> None:
    """Prints each contender's accuracy in percent. River takes minutes on a large stream."""
    named_rows = read_streams(folder, streams)
    samples = ((name, [as_flags(rows) if flags else rows]) for name, rows in named_rows)
    print_comparison(samples, peers or list(Peer))


if __name__ == "__main__":
    typer.run(main)
