"""All that is said of one model's scores, whether as text, as JSON or on a page."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

from snowstream.checks.leaks import Leak
from snowstream.checks.spelling import lookalike_labels
from snowstream.learner.core import FieldGate
from snowstream.learner.hashing import STRENGTHS_PATH
from snowstream.model.model import Model
from snowstream.reports.rare import baseline_caution
from snowstream.reports.scores import Scores, ThresholdScore

MAX_LISTED_CONFUSIONS = 100
MAX_NAMED_LEAKS = 10


@dataclass(frozen=True)
class Summary:
    """What a report shows of one model: scores, vote shares, fields and warnings."""

    scores: Scores
    vote_shares: dict[str, float]
    """Each learner's share of the learned vote. Empty under SNoW's."""
    gates: list[FieldGate]
    """The most telling field first. Empty if the gate is off."""
    lookalikes: list[list[str]]
    leaks: Sequence[Leak]
    file_cautions: Sequence[str]
    thresholds: list[ThresholdScore]
    """Empty unless the examples were scored under `output.thresholds`."""
    configured_thresholds: Collection[str]
    """The labels that have a threshold, whether or not the examples were scored under it."""

    @staticmethod
    def of(
        models: Sequence[Model],
        leaks: Sequence[Leak] = (),
        file_cautions: Sequence[str] = (),
        configured_thresholds: Collection[str] = (),
    ) -> "Summary":
        scores = Scores.of([model.fold.scoreboard for model in models])
        known = [label for model in models for label in model.fold.core.labels]
        lookalikes = lookalike_labels(
            [*known, *scores.tally.label_scored], models[0].settings.labels.map
        )
        cautions = [*file_cautions, *models[0].fold.head.rule.cautions(known)]
        thresholds = _thresholds(models, scores)
        configured = {*configured_thresholds, *(each.label for each in thresholds)}
        shares, gates = _vote_shares(models), _gates(models)
        return Summary(scores, shares, gates, lookalikes, leaks, cautions, thresholds, configured)

    def cautions(self) -> list[str]:
        cautions = [*self.file_cautions, *(leak.advice for leak in self.leaks[:MAX_NAMED_LEAKS])]
        if caution := baseline_caution(self.scores, thresholds=self.configured_thresholds):
            cautions.insert(0, caution)
        return cautions

    def as_json(self) -> dict[str, Any]:
        scores = self.scores
        return {
            "by_label": scores.labels_as_json(),
            "rare_labels": scores.rare_labels,
            "thresholds": [score._asdict() for score in self.thresholds],
            "confusions": [each._asdict() for each in scores.confusions[:MAX_LISTED_CONFUSIONS]],
            "learner_accuracy": scores.learner_accuracies(),
            "fields_kept": [gate.path for gate in self.gates if gate.is_open],
            "fields_left_out": [gate.path for gate in self.gates if not gate.is_open],
            "lookalike_labels": self.lookalikes,
            "leaks": [leak.path for leak in self.leaks],
        }


def _thresholds(models: Sequence[Model], scores: Scores) -> list[ThresholdScore]:
    heads, found = [model.fold.head for model in models], []
    for label, threshold in heads[0].rule.thresholds.items():
        given = sum(head.answered[label] for head in heads)
        right = sum(head.answered_right[label] for head in heads)
        examples = scores.tally.label_scored[label]
        precision, recall = right / given if given else None, right / examples if examples else None
        found.append(ThresholdScore(label, threshold, given, precision, recall))
    return found


def _vote_shares(models: Sequence[Model]) -> dict[str, float]:
    if models[0].settings.network.vote != "learned":
        return {}
    cores = [model.fold.core for model in models]
    voters = {name for model in models for name in model.fold.scoreboard.tally().learner_scored}
    weights = {name: sum(core.vote_weights()[name] for core in cores) for name in sorted(voters)}
    return {name: weight / (sum(weights.values()) or 1) for name, weight in weights.items()}


def _gates(models: Sequence[Model]) -> list[FieldGate]:
    """With several shards, each field is taken from the shard where it is most informative."""
    network = models[0].settings.network
    if not network.gate or network.vote != "learned":
        return []
    gates = [gate for model in models for gate in model.fold.core.field_gates()]
    best: dict[str, FieldGate] = {}
    for gate in sorted(gates, key=lambda gate: -gate.z):
        best.setdefault(gate.path, gate)
    return [gate for gate in best.values() if gate.path != STRENGTHS_PATH]
