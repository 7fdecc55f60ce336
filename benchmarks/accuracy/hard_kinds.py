"""Two generated kinds of stream that suit the peers: short smooth tables, and shifting rules."""

from functools import partial

import typer

from benchmarks.accuracy.generated import (
    shifting_any,
    shifting_majority,
    shifting_plane,
    smooth_columns,
)
from benchmarks.accuracy.options import FRESH_SEED, Peers, Seed
from benchmarks.accuracy.peers import Peer
from benchmarks.accuracy.tables import print_comparison

# A short stream's accuracy varies by points from seed to seed.
SMOOTH_SAMPLES = 10
SHIFTING_SAMPLES = 2

SMOOTH = {
    f"{columns} columns, {classes} classes": partial(
        smooth_columns, rows=500, columns=columns, classes=classes
    )
    for columns, classes in [(5, 2), (10, 3), (30, 2), (30, 5), (60, 3)]
}

SHIFTING = {
    "any of 10 in 2,000": partial(
        shifting_any, features=2000, active=100, relevant=10, period=2000, noise=0
    ),
    "any of 20 in 1,000, 5% noise": partial(
        shifting_any, features=1000, active=30, relevant=20, period=3000, noise=0.05
    ),
    "most of 5 in 5,000": partial(
        shifting_majority, features=5000, active=20, relevant=5, period=3000, noise=0
    ),
    "most of 9 in 2,000, 2% noise": partial(
        shifting_majority, features=2000, active=50, relevant=9, period=2000, noise=0.02
    ),
    "most of 15 in 5,000": partial(
        shifting_majority, features=5000, active=10, relevant=15, period=5000, noise=0
    ),
    "side of a plane, 10 columns": partial(shifting_plane, columns=10, period=3000),
}


def main(peers: Peers = None, seed: Seed = FRESH_SEED) -> None:
    """Prints two tables of accuracy in percent, each figure a mean over several seeds."""
    for makers, count in [(SMOOTH, SMOOTH_SAMPLES), (SHIFTING, SHIFTING_SAMPLES)]:
        seeds = range(seed, seed + count)
        samples = ((name, list(map(make, seeds))) for name, make in makers.items())
        print_comparison(samples, peers or list(Peer))
        print()


if __name__ == "__main__":
    typer.run(main)
