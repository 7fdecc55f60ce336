"""snowstream beside the strongest peers, on texts, tables and rare classes."""

import tomllib
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from statistics import mean
from typing import Annotated, NamedTuple

import numpy as np
import typer
from sklearn.metrics import average_precision_score

from benchmarks.accuracy.options import Folder, Streams
from benchmarks.accuracy.peers import labels_of
from benchmarks.accuracy.scoring import Outcomes, run_snowstream
from benchmarks.accuracy.streams import Row, read_stream, stream_paths
from benchmarks.accuracy.strong_peers import Scores, class_numbers, refit, vowpal_grid
from benchmarks.accuracy.tables import print_header, print_row
from snowstream.messages.settings import InputSettings

# By kind of stream, stream and peer.
RECORDED: dict[str, dict[str, dict[str, float]]] = tomllib.loads(
    Path(__file__).with_name("recorded_peers.toml").read_text()
)
PEERS = ("untuned", "tuned-vw", "arf", "srp", "refit")

RunPeers = Annotated[
    bool, typer.Option("--run-peers", help="Run tuned-vw and refit, in place of their records.")
]


class Result(NamedTuple):
    """Where snowstream stands on one stream."""

    leads_online: bool
    leads_all: bool
    calibration_error: float


def main(folder: Folder, streams: Streams = None, run_peers: RunPeers = False) -> None:
    """Prints a table for each kind of stream. With --run-peers, a large stream takes very long."""
    known = [name for by_stream in RECORDED.values() for name in by_stream]
    if strangers := sorted(set(streams or ()) - set(known)):
        raise typer.BadParameter(f"No peer has a record on {strangers}. Choose among {known}.")
    paths = stream_paths(folder, streams or known)
    results = []
    for kind, by_stream in RECORDED.items():
        if chosen := {name: paths[name] for name in by_stream if name in paths}:
            standings = print_table(kind, chosen, run_peers)
            results += standings if kind != "rare" else []
    if results:
        online, of_all, errors = zip(*results, strict=True)
        print(
            f"Of {len(results)} texts and tables, snowstream leads every online peer on "
            f"{sum(online)}, and every peer on {sum(of_all)}. "
            f"Its calibration error is {mean(errors):.2f} on average."
        )


def print_table(kind: str, paths: dict[str, Path], run_peers: bool) -> list[Result]:
    peers = [peer for peer in PEERS if any(peer in each for each in RECORDED[kind].values())]
    further = ["with `words`"] * (kind == "text")
    print_header("stream", "rows", *peers, "snowstream", "its calibration error", *further)
    results = [
        print_stream(kind, name, read_stream(paths[name]), peers, run_peers) for name in paths
    ]
    print()
    return results


def print_stream(
    kind: str, name: str, rows: list[Row], peers: Sequence[str], run_peers: bool
) -> Result:
    rare = Counter(row.label for row in rows).most_common()[-1][0] if kind == "rare" else None
    theirs = RECORDED[kind][name] | (peer_figures(rows, kind == "text", rare) if run_peers else {})
    outcomes = run_snowstream(rows, watched=rare)
    ours = round(our_figure(rows, outcomes, rare), 2)
    best = max(ours, *theirs.values())
    cells = [_cell(figure, best) for figure in (*map(theirs.get, peers), ours)]
    words = [InputSettings(text="words")] * (kind == "text")
    further = [run_snowstream(rows, reading=reading).accuracy for reading in words]
    print_row(name, len(rows), *cells, outcomes.calibration_error, *further)
    online = max(figure for peer, figure in theirs.items() if peer != "refit")
    return Result(ours > online, ours > max(theirs.values()), outcomes.calibration_error)


def our_figure(rows: list[Row], outcomes: Outcomes, rare: str | None) -> float:
    """Accuracy, or the average precision on a rare label."""
    if rare is None:
        return outcomes.accuracy
    return _average_precision(rows, rare, outcomes.watched_probabilities)


def peer_figures(rows: list[Row], is_text: bool, rare: str | None) -> dict[str, float]:
    def figure(scores: Scores) -> float:
        if rare is None:
            return 100 * float(np.mean(scores.argmax(axis=1) == class_numbers(rows)))
        column = labels_of(rows).index(rare)
        return _average_precision(rows, rare, scores[:, column] - scores[:, 1 - column])

    return {
        "tuned-vw": round(max(map(figure, vowpal_grid(rows, is_text=is_text))), 2),
        "refit": round(figure(refit(rows, is_text=is_text)), 2),
    }


def _average_precision(rows: list[Row], rare: str, scores: np.ndarray) -> float:
    return 100 * float(average_precision_score([row.label == rare for row in rows], scores))


def _cell(figure: float | None, best: float) -> str:
    """
    >>> _cell(91.3, 91.3), _cell(89.12, 91.3), _cell(None, 91.3)
    ('**91.30**', '89.12', '')
    """
    if figure is None:
        return ""
    return f"**{figure:.2f}**" if figure == best else f"{figure:.2f}"


if __name__ == "__main__":
    typer.run(main)
