"""Finds the snapshot from which a replica starts to follow the journal."""

import logging
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from snowstream.config import Config
from snowstream.errors import SnowstreamError, UsageError
from snowstream.formats import TooNew
from snowstream.journal import published
from snowstream.journal.control import Control
from snowstream.journal.gaps import replace_by_replay
from snowstream.journal.lookup import last_entry
from snowstream.journal.pipeline import Pipeline
from snowstream.model import versions
from snowstream.model.fold import Fold
from snowstream.model.header import JournalPosition, load_header
from snowstream.model.model import Model
from snowstream.model.settings import ModelSettings
from snowstream.snapshots.format import Damaged

log = logging.getLogger(__name__)


class Candidate(NamedTuple):
    """A snapshot, on this disk or published, that may or may not load."""

    is_agreed: bool
    """Loading it gives the point of upgrade that is published, on which the replicas agree."""
    next_entry: int
    place: object
    load: Callable[[], Model]


def restore_or_begin(pipeline: Pipeline, control: Control, shard: int, beyond: int = -1) -> Model:
    """The configured model. A blank one is born only while the journal has never had an entry."""
    config, journal = pipeline.config, pipeline.journal(shard)
    # Asked first: a replica that starts beside us publishes its model before its first entry.
    is_new = (
        pipeline.broker.first_offsets([journal])[journal] == 0
        and last_entry(pipeline.broker, journal) is None
    )
    model = restore(pipeline, control, config.model, shard, beyond)
    if model is None and is_new:
        model = Model(Fold(config.model_settings), config.model, position=start_of(pipeline, shard))
        published.publish_model(pipeline, model)
        control.refresh()
    if model is None:
        raise no_such_model(pipeline, control, config.model)
    check_settings(config, model.settings)
    return model


def start_of(pipeline: Pipeline, shard: int) -> JournalPosition:
    return JournalPosition(
        pipeline_name=pipeline.config.name,
        pipeline=pipeline.id,
        shard=shard,
        shards=pipeline.shards,
    )


def restore(
    pipeline: Pipeline, control: Control, name: str, shard: int, beyond: int = -1
) -> Model | None:
    """The best snapshot that loads, of those past the entry `beyond`; None if the model has none.

    That is the newest that agrees with the published point of upgrade. Failing that it is the
    newest of all, which makes a new point if an earlier release wrote it.
    """
    control.refresh()
    found = [*_local(pipeline, control, name, shard), *_published(pipeline, control, name, shard)]
    found = [each for each in found if each.next_entry > beyond]
    too_new: TooNew | None = None
    for candidate in sorted(found, key=lambda each: (not each.is_agreed, -each.next_entry)):
        try:
            model = candidate.load()
        except Damaged as error:
            log.warning("%s Falling back to another.", error)
        except TooNew as error:
            log.warning("%s Passing over it.", error)
            too_new = too_new or error
        else:
            model.name = name
            log.info("Shard %d of %s is loaded from %s.", shard, name, candidate.place)
            return model
    if found:
        raise too_new or SnowstreamError(
            f"Every snapshot of {name}, shard {shard}, is damaged. Copy a good one into "
            f"{pipeline.folder(name).path} from another replica. Or {replace_by_replay()}"
        )
    return None


def _published(pipeline: Pipeline, control: Control, name: str, shard: int) -> list[Candidate]:
    agreed = control.manifest(name, shard)
    return [
        Candidate(
            manifest == agreed,
            # Another release's is fetched only if nothing else can be, to say what is wrong.
            manifest.next_entry if manifest.fold_version <= versions.FOLD_VERSION else 0,
            pipeline.models.topic,
            partial(published.fetch, pipeline, manifest),
        )
        for manifest in control.manifests(name, shard)
    ]


def _local(pipeline: Pipeline, control: Control, name: str, shard: int) -> list[Candidate]:
    folder, found = pipeline.folder(name), []
    agreed, fingerprint = control.manifest(name, shard), control.fingerprint(name, shard)
    for snapshot in folder.snapshots(shard):
        candidate = partial(
            Candidate,
            next_entry=snapshot.entries,
            place=snapshot.path,
            load=partial(Model.load, snapshot.path),
        )
        try:
            header = load_header(snapshot.path)
        except (Damaged, TooNew):  # It is reported if its turn comes.
            found.append(candidate(agreed is not None))
            continue
        position = header.position
        if (position.pipeline, position.shard) != (pipeline.id, shard):
            raise UsageError(
                f"{snapshot.path} belongs to another pipeline ({position.pipeline_name}, "
                f"id {position.pipeline}, shard {position.shard}), not to {pipeline.config.name} "
                f"(id {pipeline.id}) on {pipeline.config.broker.location}. Check `name` and "
                "`broker`, or give this pipeline a `snapshots.path` of its own. To keep what was "
                f"learned there, run `snowstream replay --into NEW --from {folder.path}`."
            )
        if fingerprint in (None, header.fingerprint):
            upgrades = header.upgrades_when_loaded
            found.append(candidate(agreed is not None and agreed.upgrades == upgrades))
        else:
            log.warning("Skipping %s, which is of a deleted model of that name.", snapshot.path)
    return found


def no_such_model(pipeline: Pipeline, control: Control, name: str) -> UsageError:
    others = ", ".join(control.models) or "none"
    return UsageError(
        f"The pipeline {pipeline.config.name} has no model {name}; its models are: {others}. "
        f"Check the name, or make that model with `snowstream replay --into {name}`."
    )


def check_settings(config: Config, stored: ModelSettings) -> None:
    given, folder = config.model_settings, config.snapshots.path / config.model
    flags = "" if given.keys_against_weights(stored) else f" --from {folder}"
    given.require_agreement(
        stored,
        f"The model {config.model}",
        f"Put them back or, to use the new ones, {replace_by_replay(flags)} "
        "Give the replay this same config and any --set.",
    )
