"""Models' scores on the same examples."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from snowstream.errors import UsageError
from snowstream.messages.display import counted
from snowstream.model.model import Model
from snowstream.model.outcomes import Outcome
from snowstream.model.scoreboard import Scoreboard
from snowstream.reports.paired import Difference, paired_difference
from snowstream.reports.scores import Scores
from snowstream.reports.tables import Table, percent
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

    @staticmethod
    def of(outcomes: Mapping[str, Sequence[Outcome]], last: int | None = None) -> "Comparison":
        shared = _shared(outcomes, last)
        baseline, *others = shared
        is_right = {name: [x.predicted == x.actual for x in each] for name, each in shared.items()}
        differences = []
        for name in others:
            gains = [a - b for a, b in zip(is_right[name], is_right[baseline], strict=True)]
            differences.append(paired_difference(name, baseline, gains, len(others)))
        scores = {name: _scores(each) for name, each in shared.items()}
        since, until = (format_millis(shared[baseline][end].time) for end in (0, -1))
        return Comparison(scores, differences, len(shared[baseline]), since, until)

    @property
    def stretch(self) -> str:
        return (
            f"The {counted(self.examples, 'example')} that every model scored, labelled from "
            f"{self.since} to {self.until}"
        )

    def table(self) -> Table:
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
        return Table("Scores", header, rows)

    def as_json(self) -> dict[str, Any]:
        models = {
            name: {
                "scored": self.examples,
                "mistakes": scores.tally.totals["mistakes"],
                "accuracy": scores.tally.accuracy,
                "calibration_error": scores.tally.calibration_error,
                "mean_recall": scores.mean_recall,
            }
            for name, scores in self.scores.items()
        }
        differences = [x._asdict() | {"is_significant": x.is_significant} for x in self.differences]
        stretch = {"examples": self.examples, "since": self.since, "until": self.until}
        return stretch | {"models": models, "differences": differences}


def recent_outcomes(shards: Sequence[Model]) -> list[Outcome]:
    outcomes = [each for model in shards for each in model.fold.scoreboard.recent.in_order()]
    return sorted(outcomes, key=lambda outcome: outcome.time)


def _shared(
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


def _scores(outcomes: Sequence[Outcome]) -> Scores:
    board = Scoreboard()
    for _, actual, predicted, confidence, time in outcomes:
        board.score(actual, predicted, confidence, time)
    return Scores.of([board])
