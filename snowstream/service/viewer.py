"""Describes a shard for the metrics, and says in the log when its role changes."""

import logging
from dataclasses import replace

from snowstream.journal.control import Control
from snowstream.journal.pipeline import Pipeline, Watermarks
from snowstream.journal.progress import entry_before
from snowstream.learner.core import Core
from snowstream.model.joining import Joiner
from snowstream.model.model import Model
from snowstream.model.tally import Tally
from snowstream.monitoring.views import Role, ShardView, TargetView
from snowstream.service.shard import Shard

log = logging.getLogger(__name__)

_STATES = {
    "serving": "serving",
    "standby": "caught up, and standing by",
    "follower": "caught up, and answers only over HTTP",
}


class Viewer:
    """Watches one shard from outside, and changes nothing in it."""

    def __init__(self, pipeline: Pipeline, control: Control, shard: Shard) -> None:
        self._pipeline, self._control, self._shard = pipeline, control, shard
        self._name = pipeline.config.model
        self._role: Role | None = None
        self._model: Model | None = None
        self._baselines: list[Tally] = []

    def notice_role(self) -> bool:
        """Counters start when a role does, so catching up makes no spike. Call it each turn."""
        shard = self._shard
        if shard.model is not self._model:
            self._model, self._role = shard.model, None
        if shard.model is None or not shard.is_ready or shard.role == self._role:
            return False
        self._role = shard.role
        self._baselines = [head.scoreboard.tally() for head in shard.model.fold.heads]
        if shard.role == "shadow":
            serving = self._control.promoted or shard.state.served_last
            log.info(
                "Shard %d: the model %s is a shadow, and emits nothing, since %s is to serve. "
                "To make it serve, run `snowstream promote %s`.",
                *(shard.number, self._name, serving, self._name),
            )
        else:
            state = _STATES[shard.role]
            log.info("Shard %d: the model %s is %s.", shard.number, self._name, state)
        for caution in shard.model.fold.rule_cautions():
            log.warning("Shard %d: %s", shard.number, caution)
        return True

    def view(self, watermarks: Watermarks, broker_errors: int) -> ShardView:
        shard, schedule = self._shard, self._shard.schedule
        manifest = next(iter(self._control.manifests(self._name, shard.number)), None)
        view = ShardView(
            self._pipeline.config.name,
            self._name,
            shard.number,
            self._pipeline.shards,
            shard.role,
            shard.is_ready,
            watermarks.read_at,
            snapshot_time=schedule.newest.saved_at.timestamp() if schedule.newest else None,
            publication_time=manifest.published_at if manifest else None,
            standbys=self._pipeline.config.standbys,
            lessons_waiting=shard.state.sharing.waiting if shard.state.sharing else 0,
            broker_errors=broker_errors,
            save_failures=schedule.save_failures,
            publish_failures=schedule.publish_failures,
        )
        if shard.model is None:
            return view
        fold, position = shard.model.fold, shard.model.position
        tallies = [Tally()] * len(fold.heads)
        if self._role == shard.role:
            pairs = zip(fold.heads, self._baselines, strict=True)
            tallies = [head.scoreboard.tally() - baseline for head, baseline in pairs]
        return replace(
            view,
            targets=list(map(_target_view, fold.joiners, tallies)),
            lags=self._pipeline.lags(watermarks, shard.number, entry_before(position)),
            entries=position.next_entry,
            stream_time=fold.stream_time / 1000,
        )


def _target_view(joiner: Joiner, tally: Tally) -> TargetView:
    head, network = joiner.head, joiner.head.network
    return TargetView(
        head.name,
        head.task,
        tally,
        labels=list(head.labels),
        threshold_labels=list(head.rule.thresholds),
        links=network.link_count,
        max_links=network.settings.max_links,
        features=network.feature_count,
        vote_weights=network.vote_weights(),
        cloud_confidences=network.cloud_confidences() if isinstance(network, Core) else {},
        pending=joiner.pending.counts(),
    )
