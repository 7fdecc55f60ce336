"""Promotes a model, unless it is clearly worse than the one that serves."""

from collections.abc import Callable
from functools import partial
from typing import Literal, NamedTuple

from snowstream.brokers.interface import BrokerError
from snowstream.checks.regression import Pair, Verdict, judge, judge_by_score
from snowstream.errors import SnowstreamError, UsageError
from snowstream.journal.control import Control, read_control
from snowstream.journal.lookup import last_entry, last_entry_before_change
from snowstream.journal.pipeline import Pipeline
from snowstream.journal.restoring import no_such_model
from snowstream.messages.targets import about_target, mapped
from snowstream.model.model import Model
from snowstream.model.outcomes import Outcome
from snowstream.operations.models import bring_up_to_date
from snowstream.reports.comparison import recent_outcomes

ShowProgress = Callable[[str, float], None]


class Promotion(NamedTuple):
    """How a promoted model was checked against the one that serves."""

    check: Literal["passed", "too_few_labels", "failed_to_run", "rollback", "forced", "no_rival"]
    reason: str


def promote(
    pipeline: Pipeline, name: str, *, force: bool = False, show: ShowProgress = lambda *_: None
) -> Promotion:
    control = read_control(pipeline)
    if not all(control.manifests(name, shard) for shard in range(pipeline.shards)):
        raise no_such_model(pipeline, control, name)
    if force:
        promotion = Promotion("forced", "It was not compared with the model that serves.")
    else:
        promotion = _check(pipeline, control, name, show)
    control.promote(name)
    return promotion


def _check(pipeline: Pipeline, control: Control, name: str, show: ShowProgress) -> Promotion:
    broker, journal = pipeline.broker, pipeline.journal(0)
    last = last_entry(broker, journal)
    serving = last.entry.serving_model if last else None
    if last is None or serving is None or serving == name:
        return Promotion("no_rival", "No other model serves, so there was nothing to compare.")
    earlier = last_entry_before_change(broker, journal, last, lambda entry: entry.serving_model)
    server = earlier.entry.served_by if earlier else None
    if server and (server.model, server.fingerprint) == (name, control.fingerprint(name, 0)):
        return Promotion("rollback", f"It served before {serving}, so it was not compared.")
    try:
        verdict = _judge(pipeline, name, serving, show)
    except BrokerError:
        raise
    except SnowstreamError as error:  # A model that is broken must be easy to replace.
        return Promotion("failed_to_run", f"It could not be compared with {serving}: {error}")
    if verdict.is_worse:
        raise UsageError(
            f"{verdict.text} So it is not promoted. `snowstream compare {serving} {name}` shows "
            "more, and --force promotes it all the same."
        )
    return Promotion("passed" if verdict.has_evidence else "too_few_labels", verdict.text)


def _judge(pipeline: Pipeline, name: str, serving: str, show: ShowProgress) -> Verdict:
    """It is worse if any target that both have is."""

    def catch_up(model: str) -> list[Model]:
        return bring_up_to_date(pipeline, model, partial(show, f"Catching up {model}"))

    rivals = catch_up(serving)
    their_settings = rivals[0].settings
    theirs = {target: recent_outcomes(rivals, target) for target in their_settings.all_targets}
    del rivals  # So that the two models are not in memory together.
    shards = catch_up(name)
    verdicts = {
        target: _judge_target(shards, target, serving, theirs[counterpart])
        for target, counterpart in shards[0].settings.counterparts(their_settings).items()
    }
    text = " ".join(about_target(target, each.text) for target, each in verdicts.items())
    is_worse = any(each.is_worse for each in verdicts.values())
    has_evidence = bool(verdicts) and all(each.has_evidence for each in verdicts.values())
    return Verdict(is_worse, has_evidence, text or f"It has no target in common with {serving}.")


def _judge_target(shards: list[Model], name: str, serving: str, theirs: list[Outcome]) -> Verdict:
    """By the examples that both scored against the same truth, under the new model's labels."""
    model, target = shards[0].name, shards[0].settings.all_targets[name]
    rename = partial(mapped, label_map={} if target.task == "number" else target.map)
    by_identity = {outcome.identity: outcome for outcome in theirs}
    # Up to there, a model that was made `--from` a snapshot has the outcomes of that one.
    born = max(shard.lineage.origin_time for shard in shards)
    both = [
        (ours, other._replace(actual=ours.actual, predicted=rename(other.predicted)))
        for ours in recent_outcomes(shards, name)
        if ours.time > born
        and (other := by_identity.get(ours.identity))
        and rename(other.actual) == ours.actual
    ]
    if target.task != "class":
        return judge_by_score(target.task, model, serving, both)
    pairs = [Pair(a.actual, a.predicted, b.predicted, a.confidence, b.confidence) for a, b in both]
    return judge(model, serving, pairs)
