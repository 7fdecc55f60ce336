"""Where a replay starts: from which network, and at which place in the journal."""

import logging
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from snowstream.brokers.interface import Partition
from snowstream.checks.sampling import check_model_fits
from snowstream.config import Config
from snowstream.errors import Rejected, UsageError
from snowstream.journal.entry import Entry
from snowstream.journal.lessons import key_of
from snowstream.journal.lookup import Located, first_entry_where
from snowstream.journal.pipeline import Pipeline
from snowstream.journal.rereading import floor_key
from snowstream.journal.restoring import start_of
from snowstream.messages.targets import mapped
from snowstream.model.fold import Fold, section_name
from snowstream.model.header import LessonPosition, Lineage
from snowstream.model.heads import NETWORKS
from snowstream.model.model import Model
from snowstream.model.pending import Kind, Pending
from snowstream.model.saved import load_shard
from snowstream.model.settings import ModelSettings
from snowstream.model.stored_item import StoredItem
from snowstream.times import format_millis, to_millis

log = logging.getLogger(__name__)


class Origin(NamedTuple):
    """The model of this pipeline from whose place a replay goes on."""

    settings: ModelSettings
    lessons_key: bytes


def load_origin(
    pipeline: Pipeline, source: Path, shard: int, *, has_since: bool, excludes_from_now: bool
) -> tuple[Model, Origin | None]:
    """The saved network under the present settings. One of this pipeline keeps its place."""
    saved = load_shard(source, shard)
    if not excludes_from_now:
        _check_has_same_matches(saved, pipeline.config, source)
    fold = _refitted(saved, pipeline.config, source)
    lineage = Lineage(origin=saved.fold.digest())
    is_own = saved.position.pipeline == pipeline.id
    if not is_own and saved.position.pipeline != pipeline.identity.predecessor:
        _apply_label_map(fold)
        check_model_fits(pipeline, fold, source)
        return Model(fold, lineage=lineage), None
    if saved.position.shard != shard:
        raise UsageError(
            f"{source} has no snapshot of shard {shard}. Name a whole model's folder. A replica "
            "saves only the shards that it holds, so copy the others' snapshots in beside them."
        )
    if has_since and is_own:
        raise UsageError(
            f"{source} is of this pipeline, so it goes on from its own entry. Leave out --since. "
            "To skip the labels of some hours, list them in `learning.exclude`."
        )
    _check_is_before_exclusions(saved, pipeline.config, source)
    _carry_over(saved.fold, fold)
    _apply_label_map(fold)
    if not is_own:
        return Model(fold, lineage=lineage), None
    lineage.origin_time, lineage.floors = fold.stream_time, saved.lineage.floors
    lineage.skipped = saved.lineage.skipped
    lineage.first_entry = saved.position.next_entry
    origin = Origin(saved.settings, key_of(saved))
    return Model(fold, lineage=lineage, position=saved.position), origin


def _carry_over(old: Fold, new: Fold) -> None:
    """A target that the old model lacks starts with no scores, and with nothing waiting."""
    counterparts, state, stored = new.settings.counterparts(old.settings), new.dump(), old.dump()
    state |= {key: stored[key] for key in ("times", "partition_times")}
    for name, former in counterparts.items():
        state[section_name("scoreboard", name)] = stored[section_name("scoreboard", former)]
    new.restore(state)
    for name, former in counterparts.items():
        items = _items_reread(old.joiner(former).pending, new, name)
        new.joiner(name).pending.restore(items)
        new.joiner(name).expired.restore(b"".join(old.joiner(former).expired.dump()))


def _apply_label_map(fold: Fold) -> None:
    for joiner, target in zip(fold.joiners, fold.settings.all_targets.values(), strict=True):
        if not target.map.keys().isdisjoint(joiner.head.labels):
            joiner.pending.renumber_guesses(joiner.head.relabel(target.map))


def _items_reread(old: Pending, new: Fold, target: str) -> Iterator[StoredItem]:
    """What waits, less what the new settings ignore, exclude, refuse or map to no label."""
    label_map = new.settings.all_targets[target].map
    for item in map(StoredItem._make, old.dump()):
        label = mapped(item.label, label_map)
        if item.label is not None and label is None:
            continue
        with suppress(Rejected):
            if item.kind == Kind.EARLY:
                yield item._replace(label=label)
            elif not new.reader.read_kept(item.content).is_excluded:
                yield item._replace(label=label, content=new.reader.kept())


def _check_has_same_matches(saved: Model, config: Config, source: Path) -> None:
    if any(match not in saved.settings.learning.matches for match in config.learning.matches):
        raise UsageError(
            f"{source} was not made under each `where` of learning.exclude, so it may have learned "
            "from those messages, and that cannot be taken out of its weights. To erase them, "
            "replay without --from. To leave out only later ones, add --exclude-from-now."
        )


def _check_is_before_exclusions(saved: Model, config: Config, source: Path) -> None:
    first, latest = saved.fold.first_time, saved.fold.stream_time
    if taught := saved.position.lessons.times:
        first, latest = min(first or taught[0], taught[0]), max(latest, taught[1])
    for period in config.learning.periods:
        since, until = to_millis(period.since), to_millis(period.until)
        has_seen = first < until and latest >= since
        if has_seen and period not in saved.settings.learning.exclude:
            raise UsageError(
                f"{source} has already learned up to {format_millis(latest)}, so "
                f"it is too late to exclude the labels from {format_millis(since)} on. Name a "
                "snapshot file from before then, or replay without --from."
            )


def _refitted(saved: Model, config: Config, source: Path) -> Fold:
    network = config.model_settings.network_over(saved.settings)
    if keys := config.model_settings.keys_against_weights(saved.settings):
        raise UsageError(
            f"The weights of {source} cannot be kept under another {', '.join(keys)}. "
            "Take that out of the config, or replay without --from."
        )
    refitted = {"network": network, "input": config.model_settings.input_over(saved.settings)}
    settings = config.model_settings.model_copy(update=refitted)
    if not (counterparts := settings.counterparts(saved.settings)):
        raise UsageError(
            f"{source} has no target with the task, and the name or the label, of one in the "
            "config. Give the config that it was made with, or replay without --from."
        )
    networks = []
    try:
        network.check_tasks({target.task for target in settings.all_targets.values()})
        for name, target in settings.all_targets.items():
            kind = NETWORKS[target.task]
            if name in counterparts:
                state = b"".join(saved.fold.head(counterparts[name]).network.dump())
                networks.append(kind.load(network, state))
            else:
                log.info("%s has no target %s, which starts from nothing.", source, name)
                networks.append(kind(network))
    except ValueError as error:
        raise UsageError(f"{source} does not fit the config's `network`: {error}.") from None
    return Fold(settings, *networks)


def place_at_start(
    pipeline: Pipeline, model: Model, shard: int, last: Located, since: int | None
) -> None:
    """Start at the oldest input that is still there, or at `since` if that is later."""
    broker, journal = pipeline.broker, pipeline.journal(shard)
    topics = pipeline.topics([topic.name for topic in last.entry.topics])
    present = [
        span.partition
        for span in last.entry.spans
        if span.partition.topic in topics and topics[span.partition.topic].id == span.topic_id
    ]
    kept_from = _floors(last.entry, broker.first_offsets(present))
    floors = _floors(last.entry, broker.offsets_at(present, since)) if since else kept_from

    def is_late_enough(entry: Entry) -> bool:
        """No later entry has lost input, and this one is not wholly before `since`."""
        spans = entry.spans
        if not all(floor_key(span) in kept_from for span in spans):
            return False  # A topic of it has been made again.
        is_kept = all(span.end >= kept_from[floor_key(span)] for span in spans)
        return is_kept and (not since or any(span.end > floors[floor_key(span)] for span in spans))

    start = first_entry_where(broker, journal, last, is_late_enough)
    begins = {floor_key(span): span.start for span in start.entry.spans}
    model.lineage.first_entry = start.entry.number
    model.lineage.floors = {
        key: floor for key, floor in floors.items() if floor > begins.get(key, 0)
    }
    if not since and (start.entry.number or model.lineage.floors):
        log.info("The oldest input of shard %d is gone. Starting at what is still there.", shard)
    model.position = start_of(pipeline, shard)
    model.position.next_entry, model.position.journal_offset = start.entry.number, start.offset
    if taken := start.entry.lessons.copy():
        taken[shard] -= start.entry.records > 0
        model.position.lessons = LessonPosition(taken=taken)


def _floors(last: Entry, offsets: dict[Partition, int]) -> dict[str, int]:
    """Input beyond the journal's end is not the replay's to skip. A lost topic is skipped whole."""
    return {floor_key(x): min(offsets.get(x.partition, x.end), x.end) for x in last.spans}
