"""Models' scores on the same examples."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, compress
from typing import Any

from snowstream.checks.measures import in_blocks
from snowstream.errors import UsageError
from snowstream.messages.display import counted, short
from snowstream.model.model import Model
from snowstream.model.outcomes import Outcome
from snowstream.model.rankings import Rankings
from snowstream.model.scoreboard import Scoreboard
from snowstream.reports.curves import TARGET_PRECISIONS, Curve, curves_of, record_outcomes
from snowstream.reports.numbers import decimal, percent
from snowstream.reports.paired import (
    BLOCKS,
    Difference,
    RankingDifference,
    paired_difference,
    paired_ranking_difference,
)
from snowstream.reports.rare import baseline_caution
from snowstream.reports.scores import Scores
from snowstream.reports.tables import Table
from snowstream.times import format_millis


@dataclass(frozen=True)
class Comparison:
    """Several models' scores on the examples that all of them scored."""

    scores: dict[str, Scores]
    differences: list[Difference]
    """How each later model differs from the first."""
    examples: int
    since: str
    until: str
    ranking_differences: list[RankingDifference]
    """The same in average precision, for each rare label."""
    thresholds: Collection[str]
    """The labels that have one in `output.thresholds`."""

    @staticmethod
    def of(
        outcomes: Mapping[str, Sequence[Outcome]],
        last: int | None = None,
        thresholds: Collection[str] = (),
    ) -> "Comparison":
        shared = shared_outcomes(outcomes, last)
        baseline, *others = shared
        is_right = {name: [x.predicted == x.actual for x in each] for name, each in shared.items()}
        differences = []
        for name in others:
            gains = [a - b for a, b in zip(is_right[name], is_right[baseline], strict=True)]
            differences.append(paired_difference(name, baseline, gains, len(others)))
        ranked = _ranked(shared)
        scores = {name: _scores(each, ranked[name]) for name, each in shared.items()}
        rare, rankings = scores[baseline].rare_labels, []
        for label in rare:
            blocks = {name: _blocks(each, label) for name, each in ranked.items()}
            for name in others:
                pairs = list(zip(blocks[name], blocks[baseline], strict=True))
                tests = len(others) * len(rare)
                rankings.append(paired_ranking_difference(name, baseline, label, pairs, tests))
        since, until = (format_millis(shared[baseline][end].time) for end in (0, -1))
        count = len(shared[baseline])
        return Comparison(scores, differences, count, since, until, rankings, thresholds)

    @property
    def rare_labels(self) -> list[str]:
        return next(iter(self.scores.values())).rare_labels

    @property
    def verdicts(self) -> list[str]:
        """Those on rare labels lead."""
        accuracy = "In accuracy, " if self.ranking_differences else ""
        return [x.verdict for x in self.ranking_differences] + [
            accuracy + x.verdict for x in self.differences
        ]

    @property
    def cautions(self) -> list[str]:
        found = (baseline_caution(x, name, self.thresholds) for name, x in self.scores.items())
        return list(filter(None, found))

    @property
    def stretch(self) -> str:
        return describe_stretch(self.examples, self.since, self.until)

    def ranking_table(self, label: str) -> Table:
        rows = []
        for name, scores in self.scores.items():
            curve = scores.curve(label)
            points = map(curve.at_precision, TARGET_PRECISIONS)
            recalls = [percent(point and point.recall) for point in points]
            total = f"{curve.probability_sum:,.1f}"
            rows.append((name, decimal(curve.average_precision), *recalls, total))
        targets = (f"recall at {target:.0%}" for target in TARGET_PRECISIONS)
        title = f"{short(label)}, which is rare ({counted(curve.examples, 'example')})"
        return Table(title, ("model", "avg. precision", *targets, "prob. sum"), rows)

    def tables(self) -> list[Table]:
        header = ("model", "accuracy", "mistakes", "calibration error", "mean recall")
        rows = [
            (
                name,
                f"{scores.tally.accuracy:.2%}",
                f"{scores.tally.totals['mistakes']:,}",
                percent(scores.tally.calibration_error),
                percent(scores.mean_recall),
            )
            for name, scores in self.scores.items()
        ]
        return [*map(self.ranking_table, self.rare_labels), Table("Scores", header, rows)]

    def as_json(self) -> dict[str, Any]:
        models = {
            name: {
                "scored": self.examples,
                "mistakes": scores.tally.totals["mistakes"],
                "accuracy": scores.tally.accuracy,
                "calibration_error": scores.tally.calibration_error,
                "mean_recall": scores.mean_recall,
                "beats_commonest_label": scores.tally.beats_commonest_label,
                "by_label": scores.labels_as_json(),
            }
            for name, scores in self.scores.items()
        }
        differences = [x._asdict() | {"is_significant": x.is_significant} for x in self.differences]
        stretch = {"examples": self.examples, "since": self.since, "until": self.until}
        rankings = [
            x._asdict() | {"is_significant": x.is_significant} for x in self.ranking_differences
        ]
        return stretch | {
            "models": models,
            "differences": differences,
            "rare_labels": self.rare_labels,
            "ranking_differences": rankings,
        }


def describe_stretch(examples: int, since: str, until: str) -> str:
    counts = counted(examples, "example")
    return f"The {counts} that every model scored, labelled from {since} to {until}"


def recent_outcomes(shards: Sequence[Model], target: str) -> list[Outcome]:
    boards = [model.fold.head(target).scoreboard for model in shards]
    outcomes = [each for board in boards for each in board.recent.in_order()]
    return sorted(outcomes, key=lambda outcome: outcome.time)


def shared_outcomes(
    outcomes: Mapping[str, Sequence[Outcome]], last: int | None
) -> dict[str, list[Outcome]]:
    """In the first model's order. An example counts if all scored it, against the same label."""
    keyed = {name: {(x.identity, x.actual): x for x in each} for name, each in outcomes.items()}
    first, *others = keyed.values()
    keys = [key for key in first if all(key in other for other in others)][-(last or 0) :]
    if not keys:
        spans = "".join(f"\n  {name}: {_span(each)}" for name, each in outcomes.items())
        raise UsageError(
            f"These models have scored no example in common, with the same label:{spans}\n"
            "Compare them once more labels have come."
        )
    return {name: [each[key] for key in keys] for name, each in keyed.items()}


def _span(outcomes: Sequence[Outcome]) -> str:
    if not outcomes:
        return "none"
    first, last = outcomes[0].time, outcomes[-1].time
    return f"{len(outcomes):,}, from {format_millis(first)} to {format_millis(last)}"


def _ranked(shared: Mapping[str, Sequence[Outcome]]) -> dict[str, list[Outcome]]:
    """Leaves out the examples of which any model has lost the runners-up, as in an upgrade."""
    is_whole = [
        all(x.runners_up or x.predicted is None or x.confidence == 1 for x in outcomes)
        for outcomes in zip(*shared.values(), strict=True)
    ]
    return {name: list(compress(each, is_whole)) for name, each in shared.items()}


def _blocks(outcomes: Sequence[Outcome], label: str) -> list[Curve]:
    """Each has its share of the label and of the rest, in order: labels may come in one batch."""
    kinds = [x for x in outcomes if x.actual == label], [x for x in outcomes if x.actual != label]
    count = min(BLOCKS, len(kinds[0]))
    blocks = zip(*(in_blocks(each, count) for each in kinds), strict=True)
    return [curves_of([record_outcomes(Rankings(), chain(*parts))])[label] for parts in blocks]


def _scores(outcomes: Sequence[Outcome], ranked: Sequence[Outcome]) -> Scores:
    board = Scoreboard()
    for x in outcomes:
        board.score(x.actual, x.predicted, x.confidence, x.time)
    record_outcomes(board.rankings, ranked)
    return Scores.of([board])
