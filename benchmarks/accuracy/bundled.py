"""snowstream beside its peers, on the data sets that come with scikit-learn and River."""

from collections.abc import Iterator

import numpy as np
import typer
from river import datasets as river_sets
from sklearn import datasets as sklearn_sets

from benchmarks.accuracy.generated import as_columns
from benchmarks.accuracy.options import FRESH_SEED, Peers, Seed
from benchmarks.accuracy.peers import Peer
from benchmarks.accuracy.streams import Row
from benchmarks.accuracy.tables import print_comparison

# scikit-learn's sets are short, and some are sorted by class.
SHUFFLES = 10

SKLEARN_SETS = {
    "iris": sklearn_sets.load_iris,
    "wine": sklearn_sets.load_wine,
    "breast cancer": sklearn_sets.load_breast_cancer,
    "digits": sklearn_sets.load_digits,
}
RIVER_SETS = {
    "phishing": river_sets.Phishing,
    "image segments": river_sets.ImageSegments,
    "bananas": river_sets.Bananas,
    "shuttle": river_sets.Shuttle,
}


def samples(seed: int) -> Iterator[tuple[str, list[list[Row]]]]:
    rng = np.random.default_rng(seed)
    for name, load in SKLEARN_SETS.items():
        table, labels = load(return_X_y=True)
        rows = [
            Row(as_columns(values), str(label)) for values, label in zip(table, labels, strict=True)
        ]
        yield name, [[rows[i] for i in rng.permutation(len(rows))] for _ in range(SHUFFLES)]
    for name, stream in RIVER_SETS.items():
        yield name, [[Row({f"x{key}": x[key] for key in x}, str(y)) for x, y in stream()]]


def main(peers: Peers = None, seed: Seed = FRESH_SEED) -> None:
    """Prints each contender's accuracy in percent."""
    print_comparison(samples(seed), peers or list(Peer))


if __name__ == "__main__":
    typer.run(main)
