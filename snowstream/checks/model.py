"""Whether the configured model would load, and could go on from where it is."""

from dataclasses import replace

from snowstream.brokers.interface import Partition
from snowstream.checks.history import History
from snowstream.checks.report import Check
from snowstream.config import Config
from snowstream.formats import check_version
from snowstream.journal.control import Control
from snowstream.journal.gaps import JournalledGap, UnreadGap
from snowstream.journal.intake import unread_losses
from snowstream.journal.lookup import last_entry
from snowstream.journal.pipeline import Pipeline
from snowstream.journal.published import needs_of
from snowstream.journal.restoring import check_settings, no_such_model, restore
from snowstream.model import versions
from snowstream.snapshots.folder import SnapshotFolder


def check_unborn(check: Check, config: Config) -> None:
    folder = SnapshotFolder(config.snapshots.path / config.model)
    if folder.snapshots():
        check.problem(
            f"There is no pipeline {config.name} on {config.broker.location}, yet {folder.path} "
            "holds snapshots, which `run` will refuse. Check `name` and `broker`, or give this "
            "pipeline a `snapshots.path` of its own."
        )
    else:
        check.note(f"The pipeline {config.name} is new. `run` starts {config.model} from nothing.")


def check_model(check: Check, pipeline: Pipeline) -> list[History]:
    """Returns the stored model's history for each target, if the service would go on from it."""
    name, control = pipeline.config.model, Control(pipeline)
    stored = [_check_shard(check, pipeline, control, shard) for shard in range(pipeline.shards)]
    if not any(stored):
        check.note(f"No model has run yet. `run` starts {name} from nothing.")
    elif check.is_clean:
        check.ok(f"The model {name} loads, and its settings agree with the config.")
    last = last_entry(pipeline.broker, pipeline.journal(0))
    if not control.may_serve(name, last.entry.serving_model if last else None):
        check.note(f"{name} is a shadow, and emits nothing, until `snowstream promote {name}`.")
    return [sum(each[1:], each[0]) for each in zip(*filter(None, stored), strict=True)]


def _check_shard(check: Check, pipeline: Pipeline, control: Control, shard: int) -> list[History]:
    config, journal = pipeline.config, pipeline.journal(shard)
    # Read first: what a running service does meanwhile cannot then look like a gap.
    watermarks = pipeline.watermarks()
    last = last_entry(pipeline.broker, journal)
    if last and (losses := unread_losses(pipeline, watermarks, last.entry)):
        check.problem(str(UnreadGap(losses)), UnreadGap.exit_status)
    model = restore(pipeline, control, config.model, shard)
    if model is None:
        if last or watermarks.first[journal]:
            raise no_such_model(pipeline, control, config.model)
        return []
    check_settings(config, model.settings)
    if last:
        check_version(journal, "fold version", last.entry.fold_version, versions.FOLD_VERSION)
    if model.upgrades and not control.manifest(config.model, shard):
        check.note(f"Shard {shard} was learned by an earlier release, and `run` upgrades it.")
    journalled = last.entry.ends if last else {}
    taken = {key: min(first, journalled.get(key, first)) for key, first in watermarks.first.items()}
    manifest = next(iter(control.manifests(config.model, shard)), None)
    if gone := _gone(needs_of(pipeline, model.position), taken):
        gap = JournalledGap(gone).for_replica(pipeline.folder(config.model).path)
        check.problem(str(gap), gap.exit_status)
    elif manifest is None or _gone(manifest.needs, taken):
        check.warning(
            f"Shard {shard} has no published snapshot from which a replica with an empty disk "
            "could catch up. Keep this disk and run the service, which publishes one."
        )
    histories = History.each([model])
    # A published snapshot may be hours old, but each entry counts what its model has learned.
    server = last.entry.served_by if last else None
    if server and server.fingerprint == model.fingerprint and len(histories) == 1:
        learned = max(histories[0].learned, int(server.counts["learned"]))
        return [replace(histories[0], learned=learned)]
    return histories


def _gone(needs: dict[str, int], taken: dict[Partition, int]) -> str:
    """`taken` is the offset up to which each partition has lost what the journal covers."""
    return "; ".join(
        f"{partition} offsets {needs[str(partition)]} to {end - 1}"
        for partition, end in taken.items()
        if needs.get(str(partition), end) < end
    )
