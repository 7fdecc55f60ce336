"""What an operator does to a pipeline's models: see them, catch one up, delete one."""

import logging
import math
import shutil
from collections.abc import Callable
from typing import TypedDict

from snowstream.errors import UsageError
from snowstream.journal import published
from snowstream.journal.control import read_control
from snowstream.journal.entry import IDLE_ENTRY_SECONDS, Entry
from snowstream.journal.exchange import Exchange
from snowstream.journal.gaps import JournalledGap
from snowstream.journal.intake import unread_losses
from snowstream.journal.lockstep import follow_to
from snowstream.journal.lookup import Located, last_entry
from snowstream.journal.pipeline import Pipeline, Watermarks
from snowstream.journal.restoring import no_such_model, restore
from snowstream.model.model import Model
from snowstream.times import format_millis

log = logging.getLogger(__name__)

# A live owner answers waiting input well within this long, so `status` watches for as long.
WATCH_SECONDS = 2.0
WATCH_POLL_SECONDS = 0.1

# Beyond this, an entry is too old for a live owner, even with clocks that differ by a minute.
SILENT_SECONDS = IDLE_ENTRY_SECONDS + 60


class ShardStatus(TypedDict):
    """One shard's part of what `status` prints."""

    shard: int
    serving: str | None
    is_answering: bool | None
    """Whether a replica serves it now. None if the journal cannot tell, as no input waits."""
    journal_end: int
    """The number of entries so far."""
    last_entry_time: str | None
    lag: int
    lag_by_partition: dict[str, int]
    counts: dict[str, int | float]
    gaps: list[str]
    """Input that is gone unread, at which the service stops."""


class Status(TypedDict):
    """What `status` prints."""

    name: str
    serving: str | None
    """The model of the newest entry. It says who answered last, not that it is running."""
    is_answering: bool | None
    """False if any shard is not answered, and true if one is and none is known not to be."""
    promoted: str | None
    models: list[str]
    lag: int
    shards: list[ShardStatus]


def status(pipeline: Pipeline) -> Status:
    # Read first: what a running service does meanwhile cannot then look like a gap.
    watermarks = pipeline.watermarks()
    control, entries = read_control(pipeline), _last_entries(pipeline)
    shards = [_shard_status(pipeline, watermarks, *pair) for pair in enumerate(entries)]
    _watch(pipeline, shards, entries)
    signs = {shard["is_answering"] for shard in shards} - {None}
    newest = max(filter(None, entries), key=lambda entry: entry.written_at, default=None)
    return Status(
        name=pipeline.config.name,
        serving=_server_of(newest),
        is_answering=all(signs) if signs else None,
        promoted=control.promoted,
        models=control.models,
        lag=sum(shard["lag"] for shard in shards),
        shards=shards,
    )


def delete(pipeline: Pipeline, name: str) -> None:
    control = read_control(pipeline)
    if name in map(_server_of, _last_entries(pipeline)):
        raise UsageError(
            f"The model {name} serves, or was the last to. First promote another, and let it "
            "take over."
        )
    if name == control.promoted:
        raise UsageError(f"The model {name} is promoted. First promote another.")
    manifests = control.all_manifests(name)
    folder, unfinished = pipeline.folder(name), pipeline.unfinished_folder(name).path
    if not (manifests or folder.snapshots() or unfinished.exists()):
        raise no_such_model(pipeline, control, name)
    for manifest in manifests:
        published.unpublish(pipeline, control, manifest)
    folder.delete()
    shutil.rmtree(unfinished, ignore_errors=True)


def bring_up_to_date(pipeline: Pipeline, name: str, show: Callable[[float], None]) -> list[Model]:
    """Each shard of a model as it would be at the journal's end. Nothing is saved."""
    control, models = read_control(pipeline), []
    for shard in range(pipeline.shards):
        model = restore(pipeline, control, name, shard)
        if model is None:
            raise no_such_model(pipeline, control, name)
        models.append(model)
    lasts = _last_located(pipeline)
    try:
        for share in follow_to(pipeline, Exchange(pipeline, stores=False), models, lasts):
            show(share)
    except JournalledGap as gap:
        log.warning("%s So %s is taken as it was before that.", gap, name)
    return models


def _watch(pipeline: Pipeline, shards: list[ShardStatus], entries: list[Entry | None]) -> None:
    """Sets `is_answering`. Only a new entry proves that an owner lives."""
    clock, watched = pipeline.clock, {}
    for shard, entry in zip(shards, entries, strict=True):
        age = clock.time() - entry.written_at / 1000 if entry and entry.served_by else math.inf
        if age > SILENT_SECONDS or shard["lag"]:
            shard["is_answering"] = False
        if age < WATCH_SECONDS or (shard["lag"] and age <= SILENT_SECONDS):
            watched[shard["shard"]] = shard
    give_up_at = clock.monotonic() + WATCH_SECONDS
    while watched and clock.monotonic() < give_up_at:
        clock.sleep(WATCH_POLL_SECONDS)
        for number, shard in list(watched.items()):
            last = last_entry(pipeline.broker, pipeline.journal(number))
            if last and last.entry.number >= shard["journal_end"]:
                watched.pop(number)["is_answering"] = True


def _last_located(pipeline: Pipeline) -> list[Located | None]:
    return [last_entry(pipeline.broker, pipeline.journal(n)) for n in range(pipeline.shards)]


def _last_entries(pipeline: Pipeline) -> list[Entry | None]:
    return [last.entry if last else None for last in _last_located(pipeline)]


def _server_of(entry: Entry | None) -> str | None:
    return entry.serving_model if entry else None


def _shard_status(
    pipeline: Pipeline, watermarks: Watermarks, shard: int, entry: Entry | None
) -> ShardStatus:
    lags = pipeline.lags(watermarks, shard, entry)
    return ShardStatus(
        shard=shard,
        serving=_server_of(entry),
        is_answering=None,
        journal_end=entry.number + 1 if entry else 0,
        last_entry_time=format_millis(entry.written_at) if entry else None,
        lag=sum(lags.values()),
        lag_by_partition={str(partition): lag for partition, lag in lags.items()},
        counts=entry.served_by.counts if entry and entry.served_by else {},
        gaps=unread_losses(pipeline, watermarks, entry) if entry else [],
    )
