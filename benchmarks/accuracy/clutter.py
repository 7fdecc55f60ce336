"""What useless fields cost, and how soon a field that starts to matter is taken up."""

import typer

from benchmarks.accuracy.generated import with_clutter, with_hint, with_noise_embedding
from benchmarks.accuracy.options import FRESH_SEED, Folder, Seed, Streams
from benchmarks.accuracy.peers import Peer
from benchmarks.accuracy.scoring import peer_accuracy, run_snowstream
from benchmarks.accuracy.streams import Row, read_streams
from benchmarks.accuracy.tables import print_header, print_row


def print_noise(name: str, rows: list[Row], seed: int) -> None:
    cluttered = with_clutter(rows, seed)
    print_row(
        name,
        run_snowstream(rows).accuracy,
        run_snowstream(cluttered).accuracy,
        run_snowstream(with_noise_embedding(rows, seed)).accuracy,
        peer_accuracy(Peer.VW, cluttered),
    )


def print_uptake(name: str, rows: list[Row], seed: int) -> None:
    """Scores the last quarter only."""
    end = len(rows)
    runs = [run_snowstream(with_hint(rows, seed, start=start)) for start in (end, end // 2, 0)]
    print_row(name, *(100 * run.hits[end * 3 // 4 :].mean() for run in runs))


def main(folder: Folder, streams: Streams = None, seed: Seed = FRESH_SEED) -> None:
    """Prints two tables of accuracy in percent."""
    print_header("stream", "clean", "cluttered", "noise embedding", "vw, cluttered")
    for name, rows in read_streams(folder, streams):
        print_noise(name, rows, seed)
    print()
    print_header("stream, last quarter", "hint never true", "true from half way", "always true")
    for name, rows in read_streams(folder, streams):
        print_uptake(name, rows, seed)


if __name__ == "__main__":
    typer.run(main)
