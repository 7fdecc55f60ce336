"""What commands say of a model, over all its shards."""

import hashlib
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from snowstream.messages.targets import UNNAMED, Task
from snowstream.model.model import Model
from snowstream.model.settings import ModelSettings
from snowstream.model.tally import LATE_LABEL_OUTCOMES, Tally


def digest_of(models: Sequence[Model]) -> str:
    """Of one shard, its own digest; of several, a hash of theirs."""
    digests = [model.fold.digest() for model in models]
    if len(digests) == 1:
        return digests[0]
    return hashlib.sha256(" ".join(digests).encode()).hexdigest()[: len(digests[0])]


def tally_of(models: Iterable[Model], target: str = UNNAMED) -> Tally:
    return sum((model.fold.head(target).scoreboard.tally() for model in models), Tally())


def scores_of(task: Task, tally: Tally) -> dict[str, Any]:
    if task == "number":
        return {
            "mean_absolute_error": tally.mean_of("absolute_error"),
            "baseline_error": tally.mean_of("baseline_error"),
            "coverage": tally.mean_of("covered"),
            "interval_width": tally.mean_of("interval_width"),
        }
    scores = {"accuracy": tally.accuracy, "calibration_error": tally.calibration_error}
    if task == "class":
        return scores | {"beats_commonest_label": tally.beats_commonest_label}
    return scores | {
        "micro_f1": tally.micro_f1,
        "precision": tally.share_of_tags("given_tags"),
        "recall": tally.share_of_tags("true_tags"),
    }


def by_target(whole: dict[str, Any], parts: Mapping[str, dict[str, Any]]) -> dict[str, Any]:
    """Named targets go under `targets`, and the only one's keys beside the whole's."""
    return whole | (parts[UNNAMED] if UNNAMED in parts else {"targets": dict(parts)})


def result_of(
    models: Sequence[Model], more: Mapping[str, dict[str, Any]] | None = None
) -> dict[str, Any]:
    """What every command says of a model under `--json`. `more` has further keys, by target."""
    targets = models[0].settings.all_targets if models else ModelSettings().all_targets
    parts, total = {}, Tally()
    for name, target in targets.items():
        tally = tally_of(models, name)
        waiting = sum(model.fold.joiner(name).pending.counts()["waiting"] for model in models)
        parts[name] = {
            "task": target.task,
            **_label_counts(tally, waiting),
            **scores_of(target.task, tally),
            **(more or {}).get(name, {}),
        }
        total += tally
    whole = {
        "examples": sum(model.fold.scoreboard.examples for model in models),
        "rejected": total.rejected.total(),
        **_label_counts(total, sum(part["pending"] for part in parts.values())),
        "digest": digest_of(models) if models else None,
    }
    return by_target(whole, parts)


def _label_counts(tally: Tally, waiting: int) -> dict[str, Any]:
    return {
        **{key: tally.totals[key] for key in ("learned", "scored", "mistakes")},
        "late_labels": {outcome: tally.late_labels[outcome] for outcome in LATE_LABEL_OUTCOMES},
        "pending": waiting,
    }
