"""Winnow's promise: its mistakes on a disjunction grow with the logarithm of the features."""

from collections.abc import Iterator
from typing import Annotated

import numpy as np
import typer

from benchmarks.accuracy.options import FRESH_SEED, Seed
from benchmarks.accuracy.scoring import run_snowstream
from benchmarks.accuracy.streams import Row
from benchmarks.accuracy.tables import print_header, print_row
from snowstream.learner.settings import NetworkSettings, Perceptron, Winnow

FEATURE_COUNTS = (100, 1000, 10_000, 100_000)
LITERALS = 5

# Every feature is on this often, which makes half of the examples positive.
DENSITY = 1 - 0.5 ** (1 / LITERALS)

BALANCED = {"policy": "multiclass", "links": "full", "eligibility": 1}
NETWORKS = {
    "Winnow": NetworkSettings(vote="snow", learners=[Winnow(alpha=2, beta=0.5, **BALANCED)]),
    "Perceptron": NetworkSettings(vote="snow", learners=[Perceptron(**BALANCED)]),
    "default cloud": NetworkSettings(),
}

Examples = Annotated[int, typer.Option(min=10, help="The length of each stream.")]


def disjunction(seed: int, features: int, examples: int) -> Iterator[Row]:
    rng = np.random.default_rng(seed)
    for _ in range(examples):
        is_on = rng.random(features) < DENSITY
        yield Row({"on": np.flatnonzero(is_on).tolist()}, "yes" if is_on[:LITERALS].any() else "no")


def main(examples: Examples = 5000, seed: Seed = FRESH_SEED) -> None:
    """Prints each network's mistakes: in all, and in the stream's last tenth."""
    titles = [title for name in NETWORKS for title in (name, "in the last tenth")]
    print_header("features", *titles)
    for features in FEATURE_COUNTS:
        counts = []
        for settings in NETWORKS.values():
            mistakes = ~run_snowstream(disjunction(seed, features, examples), settings).hits
            counts += [int(mistakes.sum()), int(mistakes[-examples // 10 :].sum())]
        print_row(features, *counts)


if __name__ == "__main__":
    typer.run(main)
