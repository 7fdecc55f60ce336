"""All that is said of one model's scores, whether as text, as JSON or on a page."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

from snowstream.checks.leaks import Leak
from snowstream.checks.spelling import lookalike_labels
from snowstream.learner.gate import FieldGate
from snowstream.learner.hashing import STRENGTHS_PATH
from snowstream.messages.targets import Task, about_target
from snowstream.model.head import Head
from snowstream.model.model import Model
from snowstream.reports.measures import weakness
from snowstream.reports.scores import Scores, ThresholdScore

MAX_LISTED_CONFUSIONS = 100
MAX_NAMED_LEAKS = 10


@dataclass(frozen=True)
class Summary:
    """What a report shows of one target: scores, vote shares, fields and warnings."""

    name: str
    task: Task
    scores: Scores
    vote_shares: dict[str, float]
    """Each learner's share of the learned vote. Empty under SNoW's."""
    gates: list[FieldGate]
    """The most telling field first. Empty if the gate is off."""
    lookalikes: list[list[str]]
    leaks: Sequence[Leak]
    label_cautions: Sequence[str]
    thresholds: list[ThresholdScore]
    """Empty unless the examples were scored under `output.thresholds`."""
    configured_thresholds: Collection[str]
    """The labels that have a threshold, whether or not the examples were scored under it."""
    general_cautions: Sequence[str] = ()

    @staticmethod
    def of(
        models: Sequence[Model],
        name: str,
        leaks: Sequence[Leak],
        label_cautions: Sequence[str],
        configured_thresholds: Collection[str],
    ) -> "Summary":
        heads = [model.fold.head(name) for model in models]
        target = models[0].settings.all_targets[name]
        scores = Scores.of([head.scoreboard for head in heads])
        known = [label for head in heads for label in head.labels]
        lookalikes = lookalike_labels([*known, *scores.tally.label_scored], target.map)
        thresholds = [] if target.task == "number" else _thresholds(heads, scores)
        configured = {*configured_thresholds, *(each.label for each in thresholds)}
        shares, gates = _vote_shares(heads, scores), _gates(heads)
        return Summary(
            name,
            target.task,
            scores,
            shares,
            gates,
            lookalikes,
            leaks,
            label_cautions,
            thresholds,
            configured,
        )

    @property
    def rare_labels(self) -> list[str]:
        """Among tags, rare ones are the rule."""
        return self.scores.rare_labels if self.task == "class" else []

    def cautions(self) -> list[str]:
        cautions = [*self.label_cautions, *(leak.advice for leak in self.leaks[:MAX_NAMED_LEAKS])]
        if caution := weakness(self.task, self.scores, self.configured_thresholds):
            cautions.insert(0, caution)
        return [*(about_target(self.name, caution) for caution in cautions), *self.general_cautions]

    def as_json(self) -> dict[str, Any]:
        scores = self.scores
        of_labels = {
            "by_label": scores.labels_as_json(),
            "lookalike_labels": self.lookalikes,
            "thresholds": [score._asdict() for score in self.thresholds],
        }
        of_class = {
            "rare_labels": scores.rare_labels,
            "confusions": [each._asdict() for each in scores.confusions[:MAX_LISTED_CONFUSIONS]],
            "learner_accuracy": scores.learner_accuracies(),
        }
        return {
            **{"class": of_labels | of_class, "tags": of_labels, "number": {}}[self.task],
            "fields_kept": [gate.path for gate in self.gates if gate.is_open],
            "fields_left_out": [gate.path for gate in self.gates if not gate.is_open],
            "leaks": [leak.path for leak in self.leaks],
        }


def _thresholds(heads: list[Head], scores: Scores) -> list[ThresholdScore]:
    found = []
    for label, threshold in heads[0].rule.thresholds.items():
        if heads[0].name and label not in scores.tally.label_scored:  # It may be another target's.
            continue
        given = sum(head.answered[label] for head in heads)
        right = sum(head.answered_right[label] for head in heads)
        examples = scores.tally.label_scored[label]
        precision, recall = right / given if given else None, right / examples if examples else None
        found.append(ThresholdScore(label, threshold, given, precision, recall))
    return found


def _vote_shares(heads: list[Head], scores: Scores) -> dict[str, float]:
    if heads[0].network.settings.vote != "learned":
        return {}
    voters = sorted(scores.tally.learner_scored)
    weights = {name: sum(head.network.vote_weights()[name] for head in heads) for name in voters}
    return {name: weight / (sum(weights.values()) or 1) for name, weight in weights.items()}


def _gates(heads: list[Head]) -> list[FieldGate]:
    """With several shards, each field is taken from the shard where it is most informative."""
    network = heads[0].network.settings
    if not network.gate or network.vote != "learned":
        return []
    gates = [gate for head in heads for gate in head.network.field_gates()]
    best: dict[str, FieldGate] = {}
    for gate in sorted(gates, key=lambda gate: -gate.z):
        best.setdefault(gate.path, gate)
    return [gate for gate in best.values() if gate.path != STRENGTHS_PATH]
