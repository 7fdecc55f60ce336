"""Promotes a model, unless it is clearly worse than the one that serves."""

from collections.abc import Callable
from functools import partial
from typing import Literal, NamedTuple

from snowstream.brokers.interface import BrokerError
from snowstream.checks.regression import Pair, judge
from snowstream.errors import SnowstreamError, UsageError
from snowstream.journal.control import Control, read_control
from snowstream.journal.lookup import last_entry, last_entry_before_change
from snowstream.journal.pipeline import Pipeline
from snowstream.journal.restoring import no_such_model
from snowstream.model.model import Model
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
        pairs = _pairs(pipeline, name, serving, show)
    except BrokerError:
        raise
    except SnowstreamError as error:  # A model that is broken must be easy to replace.
        return Promotion("failed_to_run", f"It could not be compared with {serving}: {error}")
    verdict = judge(name, serving, pairs)
    if verdict.is_worse:
        raise UsageError(
            f"{verdict.text} So it is not promoted. `snowstream compare {serving} {name}` shows "
            "more, and --force promotes it all the same."
        )
    return Promotion("passed" if verdict.has_evidence else "too_few_labels", verdict.text)


def _pairs(pipeline: Pipeline, name: str, serving: str, show: ShowProgress) -> list[Pair]:
    """The examples that both scored against the same truth, under the new model's label names."""

    def catch_up(model: str) -> list[Model]:
        return bring_up_to_date(pipeline, model, partial(show, f"Catching up {model}"))

    theirs = {outcome.identity: outcome for outcome in recent_outcomes(catch_up(serving))}
    shards = catch_up(name)
    rename = shards[0].settings.labels.map.get
    # Up to there, a model that was made `--from` a snapshot has the outcomes of that one.
    born = max(shard.lineage.origin_time for shard in shards)
    return [
        Pair(
            ours.actual,
            ours.predicted,
            other.predicted and rename(other.predicted, other.predicted),
            ours.confidence,
            other.confidence,
        )
        for ours in recent_outcomes(shards)
        if ours.time > born
        and (other := theirs.get(ours.identity))
        and rename(other.actual, other.actual) == ours.actual
    ]
