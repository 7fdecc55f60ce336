"""Finds the state from which a replica starts to follow the journal."""

import logging

from snowstream.config import Config
from snowstream.errors import SnowstreamError, UsageError
from snowstream.journal import published
from snowstream.journal.control import Control, Manifest
from snowstream.journal.lookup import last_entry
from snowstream.journal.pipeline import Pipeline
from snowstream.learner.settings import NetworkSettings, incompatible_keys
from snowstream.model.fold import Fold
from snowstream.model.model import JournalPosition, Model, load_header
from snowstream.model.settings import ModelSettings
from snowstream.snapshots.folder import Snapshot
from snowstream.snapshots.format import Damaged

log = logging.getLogger(__name__)


def restore_or_begin(pipeline: Pipeline, control: Control, shard: int) -> Model:
    """The configured model. A blank one is born only while the journal has never had an entry."""
    config, journal = pipeline.config, pipeline.journal(shard)
    # Asked first: a replica that starts beside us publishes its model before its first entry.
    is_new = (
        pipeline.broker.first_offsets([journal])[journal] == 0
        and last_entry(pipeline.broker, journal) is None
    )
    model = restore(pipeline, control, config.model, shard)
    if model is None and is_new:
        model = Model(Fold(config.model_settings), config.model, bookmark=start_of(pipeline, shard))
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


def restore(pipeline: Pipeline, control: Control, name: str, shard: int) -> Model | None:
    """The newest usable snapshot, on this disk or published; None if the model has none."""
    control.refresh()
    manifest = manifest_of(pipeline, control, name, shard)
    local = _local_snapshots(pipeline, name, shard, manifest)
    sources: list[Snapshot | Manifest] = [*local]
    if manifest:
        sources.insert(sum(each.entries >= manifest.next_entry for each in local), manifest)
    for source in sources:
        try:
            model = _load(pipeline, source)
        except Damaged as error:
            log.warning("%s Falling back to an older one.", error)
            continue
        model.name = name
        place = source.path if isinstance(source, Snapshot) else pipeline.models.topic
        log.info("Shard %d of %s is loaded from %s.", shard, name, place)
        return model
    if sources:
        raise SnowstreamError(
            f"Every snapshot of {name}, shard {shard}, is damaged. Copy a good one into "
            f"{pipeline.folder(name).path} from another replica. Or {replace_by_replay()}"
        )
    return None


def manifest_of(pipeline: Pipeline, control: Control, name: str, shard: int) -> Manifest | None:
    manifest = control.manifest(name, shard)
    return manifest if manifest and manifest.pipeline == pipeline.id else None


def _load(pipeline: Pipeline, source: Snapshot | Manifest) -> Model:
    if isinstance(source, Snapshot):
        return Model.load(source.path)
    return published.fetch(pipeline, source)


def _local_snapshots(
    pipeline: Pipeline, name: str, shard: int, manifest: Manifest | None
) -> list[Snapshot]:
    """Damaged ones are kept, to be reported if their turn comes."""
    folder, kept = pipeline.folder(name), []
    for snapshot in folder.snapshots(shard):
        try:
            header = load_header(snapshot.path)
        except Damaged:
            kept.append(snapshot)
            continue
        bookmark = header.bookmark
        if (bookmark.pipeline, bookmark.shard) != (pipeline.id, shard):
            raise UsageError(
                f"{snapshot.path} belongs to another pipeline ({bookmark.pipeline_name}, "
                f"id {bookmark.pipeline}, shard {bookmark.shard}), not to {pipeline.config.name} "
                f"(id {pipeline.id}) on {pipeline.config.broker.location}. Check `name` and "
                "`broker`, or give this pipeline a `snapshots.path` of its own. To keep what was "
                f"learned there, run `snowstream replay --into NEW --from {folder.path}`."
            )
        if manifest is None or header.fingerprint == manifest.fingerprint:
            kept.append(snapshot)
        else:
            log.warning("Skipping %s, which is of a deleted model of that name.", snapshot.path)
    return kept


def no_such_model(pipeline: Pipeline, control: Control, name: str) -> UsageError:
    others = ", ".join(control.models) or "none"
    return UsageError(
        f"The pipeline {pipeline.config.name} has no model {name}; its models are: {others}. "
        f"Check the name, or make that model with `snowstream replay --into {name}`."
    )


def replace_by_replay(flags: str = "") -> str:
    return (
        f"run `snowstream replay --into NEW{flags}`, then `snowstream promote NEW`, "
        "and start the service with `model: NEW`, where NEW is a name not yet used."
    )


def check_settings(config: Config, stored: ModelSettings) -> None:
    differences = config.model_settings.differences_from(stored)
    if not differences:
        return
    lines = [f"  {difference}" for difference in differences]
    keeps_weights = not incompatible_keys(stored.network, network_over(config, stored))
    flags = f" --from {config.snapshots.path / config.model}" if keeps_weights else ""
    raise UsageError(
        "\n".join([f"The model {config.model} was made under other settings:", *lines])
        + f"\nA model's settings never change. Put them back or, to use the new ones, "
        f"{replace_by_replay(flags)} Give the replay this same config and any --set."
    )


def network_over(config: Config, stored: ModelSettings) -> NetworkSettings:
    """The stored network's settings, but for the keys that the config gives."""
    given = {key: getattr(config.network, key) for key in config.network.model_fields_set}
    return stored.network.model_copy(update=given)
