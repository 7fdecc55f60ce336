"""Finds the model that a path on the command line means."""

import logging
from pathlib import Path

from snowstream.errors import UsageError
from snowstream.formats import TooNew
from snowstream.model.header import load_header
from snowstream.model.model import Model
from snowstream.snapshots.folder import SnapshotFolder, parse_name
from snowstream.snapshots.format import Damaged

log = logging.getLogger(__name__)


def load_saved(path: Path) -> list[Model]:
    """A file's model or, from a model's folder, the newest whole snapshot of each shard."""
    if not path.is_dir():
        return [Model.load(path)]
    return [load_shard(path, index) for index in range(len(_shards_in(path)))]


def load_one(path: Path) -> Model:
    models = load_saved(path)
    if len(models) > 1:
        newest = [SnapshotFolder(path).snapshots(model.position.shard)[0] for model in models]
        raise UsageError(
            f"{path} holds {len(models)} shards, each a network of its own. Name one's snapshot:"
            + "".join(f"\n  {snapshot.path}" for snapshot in newest)
        )
    return models[0]


def _shards_in(folder: Path) -> list[int]:
    if shards := sorted({snapshot.shard for snapshot in SnapshotFolder(folder).snapshots()}):
        return shards
    raise UsageError(
        f"{folder} holds no snapshots. Name a saved model, or a model's folder such as "
        "state/snapshots/main."
    )


def load_shard(path: Path, shard: int) -> Model:
    """One shard's model, from the newest snapshot that loads.

    A folder with fewer shards lends them in turn. Given another shard's snapshot, this takes the
    shard's own from beside it, of that time or earlier.
    """
    if path.is_dir():
        shards = _shards_in(path)
        candidates = SnapshotFolder(path).snapshots(shards[shard % len(shards)])
    else:
        position, named = load_header(path).position, parse_name(path)
        if position.shard == shard or position.shards <= max(shard, 1) or named is None:
            return Model.load(path)
        siblings = SnapshotFolder(path.parent).snapshots(shard)
        candidates = [each for each in siblings if each.saved_at <= named.saved_at]
    for snapshot in candidates:
        try:
            return Model.load(snapshot.path)
        except (Damaged, TooNew) as error:
            log.warning("%s Trying an older one.", error)
    raise UsageError(f"{path} gives no usable snapshot of shard {shard}.")
