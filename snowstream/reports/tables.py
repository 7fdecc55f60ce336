"""The words and tables that the terminal and the page share. Users' text is printable here."""

from collections.abc import Sequence
from typing import NamedTuple

from snowstream.messages.display import short, some
from snowstream.reports.curves import TARGET_PRECISIONS
from snowstream.reports.numbers import decimal, percent, spelled_threshold
from snowstream.reports.scores import Scores
from snowstream.reports.summary import Summary

MAX_GATE_FIELDS = 20


class Table(NamedTuple):
    """Its first `text_columns` hold names, and the others numbers."""

    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    text_columns: int = 1


def label_tables(scores: Scores, limit: int) -> list[Table]:
    """All labels or, of many, the commonest and those that are missed most often."""
    labels = scores.labels
    parts = {"Each label": labels}
    if len(labels) > limit:
        missed = sorted(labels[limit // 2 :], key=lambda x: (x.recall - 1) * x.examples)
        parts = {
            f"The commonest of {len(labels):,} labels": labels[: limit // 2],
            "Of the others, those missed most": missed[: limit // 2],
        }
    return [
        Table(
            title,
            ("label", "examples", "precision", "recall", "average precision"),
            [
                (
                    short(x.label),
                    f"{x.examples:,}",
                    percent(x.precision),
                    percent(x.recall),
                    decimal(scores.curve(x.label).average_precision),
                )
                for x in part
            ],
        )
        for title, part in parts.items()
    ]


def operating_table(scores: Scores, labels: Sequence[str]) -> Table:
    rows = []
    for label in labels:
        curve = scores.curve(label)
        aims = {
            f"precision {target:.0%}": curve.at_precision(target) for target in TARGET_PRECISIONS
        }
        for aim, point in (aims | {"best F1": curve.best_point}).items():
            cells = ["none", "-", "-"]
            if point:
                cells = [spelled_threshold(point.threshold), *map(percent, point[1:])]
            rows.append([short(label), aim, *cells])
    header = ("label", "for", "threshold", "precision", "recall")
    return Table("What output.thresholds would give", header, rows, 2)


def threshold_table(summary: Summary) -> Table:
    rows = [
        (
            short(x.label),
            spelled_threshold(x.threshold),
            f"{x.predicted:,}",
            percent(x.precision),
            percent(x.recall),
        )
        for x in summary.thresholds
    ]
    header = ("label", "threshold", "predicted", "precision", "recall")
    return Table("What your thresholds gave", header, rows)


def confusion_table(scores: Scores, limit: int) -> Table:
    rows = [(short(a, 32), short(b, 32), f"{n:,}") for a, b, n in scores.confusions[:limit]]
    return Table("The commonest confusions", ("label", "taken for", "times"), rows, 2)


def learner_table(summary: Summary) -> Table:
    shares = summary.vote_shares
    rows = [
        [short(name), percent(accuracy), *([percent(shares[name])] if shares else [])]
        for name, accuracy in summary.scores.learner_accuracies().items()
    ]
    header = ["learner", "accuracy", *(["share of the vote"] if shares else [])]
    return Table("Each learner alone", header, rows)


def cutoff_table(scores: Scores, percents: Sequence[int]) -> Table:
    rows = [
        (f"{cutoff.min_confidence:g}", percent(cutoff.answered), percent(cutoff.accuracy))
        for cutoff in map(scores.cutoff, percents)
    ]
    return Table(
        "What output.min_confidence buys", ("at least", "answered", "of those, right"), rows
    )


def gate_sentences(summary: Summary) -> list[str]:
    kept = [gate.path for gate in summary.gates if gate.is_open]
    left_out = [gate.path for gate in summary.gates if not gate.is_open]
    parts = {"Fields that the gate keeps": kept, "Left out, as they say too little": left_out}
    return [f"{what}: {some(paths, MAX_GATE_FIELDS)}." for what, paths in parts.items() if paths]
