"""snowstream beside Vowpal Wabbit and River, on a folder of streams."""

import typer

from benchmarks.accuracy.options import Folder, Peers, Streams
from benchmarks.accuracy.peers import Peer
from benchmarks.accuracy.streams import read_streams
from benchmarks.accuracy.tables import print_comparison


def main(folder: Folder, streams: Streams = None, peers: Peers = None) -> None:
    """Prints each contender's accuracy in percent. River takes minutes on a large stream."""
    samples = ((name, [rows]) for name, rows in read_streams(folder, streams))
    print_comparison(samples, peers or list(Peer))


if __name__ == "__main__":
    typer.run(main)
