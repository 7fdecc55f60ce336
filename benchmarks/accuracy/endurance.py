"""Millions of examples full of unique tokens: memory must stay level, and every weight usable."""

import random
import resource
from collections.abc import Iterator
from itertools import islice
from typing import Annotated

import msgpack
import typer

from benchmarks.accuracy.options import FRESH_SEED, Seed
from benchmarks.accuracy.streams import Row
from benchmarks.accuracy.tables import print_header, print_row
from snowstream.learner.core import Core
from snowstream.learner.nodes import list_links
from snowstream.learner.settings import DEFAULT_CLOUD, NetworkSettings, Winnow
from snowstream.messages.reader import MessageReader
from snowstream.messages.settings import InputSettings

CLASSES = 4
WORDS_OF_A_CLASS = 50
UNIQUE_WORDS = 5
STRETCHES = 10

# Wrong labels keep the updates coming, and drive a textbook Winnow's weights to zero.
NOISE = 0.1

# Only a network of SNoW's own rules lists its weights, so the default Winnows also run alone.
WINNOWS = NetworkSettings(
    learners=[learner for learner in DEFAULT_CLOUD if isinstance(learner, Winnow)],
    gate=False,  # So that each link has a weight in each Winnow.
    max_links=100_000,
)

Examples = Annotated[int, typer.Option(min=STRETCHES, help="The length of the stream.")]


def endless_rows(seed: int) -> Iterator[Row]:
    """Two telling words among unique ones, a number of any size, and a field never seen before."""
    rng = random.Random(seed)
    while True:
        topic = rng.randrange(CLASSES)
        words = [f"t{topic}w{rng.randrange(WORDS_OF_A_CLASS)}" for _ in range(2)]
        unique = rng.randbytes(8 * UNIQUE_WORDS).hex(" ", 8)
        fields = {
            "text": f"the {' '.join(words)} {unique}",
            "amount": 10 ** rng.uniform(-308, 308),
            rng.randbytes(8).hex(): True,
        }
        yield Row(fields, f"class{rng.randrange(CLASSES) if rng.random() < NOISE else topic}")


def peak_megabytes() -> int:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024  # Linux counts in KiB.


def check_finite(core: Core) -> None:
    # Loading refuses any stored number that is not finite.
    Core.load(core.settings, b"".join(core.dump()))
    print("Every weight of the default network is finite.")


def check_positive(winnows: Core) -> None:
    weights = [link.weight for link in list_links(winnows) if link.weight > 0]
    zeros = winnows.link_count * len(WINNOWS.learners) - len(weights)
    print(f"Winnow weights at zero: {zeros}. The rest: {min(weights):.3g} to {max(weights):.3g}.")
    if zeros:
        raise typer.Exit(1)


def main(examples: Examples = 10_000_000, seed: Seed = FRESH_SEED) -> None:
    """Prints accuracy, links and memory for each tenth of the stream, then checks the weights."""
    core, winnows = Core(NetworkSettings()), Core(WINNOWS)
    reader = MessageReader(InputSettings())
    rows, stretch = endless_rows(seed), examples // STRETCHES
    print_header("examples", "accuracy", "links", "peak memory, MiB")
    for _ in range(STRETCHES):
        hits = 0
        for fields, label in islice(rows, stretch):
            message = reader.read(msgpack.packb(fields))
            hits += core.predict(message).best == core.learn(message, label)
            winnows.learn(message, label)
        print_row(core.learned, 100 * hits / stretch, core.link_count, peak_megabytes())
    print()
    check_finite(core)
    check_positive(winnows)


if __name__ == "__main__":
    typer.run(main)
