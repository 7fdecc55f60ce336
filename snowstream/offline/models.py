"""Saved models, for the commands that work on one network."""

from collections.abc import Sequence
from pathlib import Path

from snowstream.config import Config
from snowstream.errors import UsageError
from snowstream.snapshots.folder import SnapshotFolder
from snowstream.stream.model import Model
from snowstream.stream.saved import load_saved


def load_one(path: Path) -> Model:
    models = load_saved(path)
    if len(models) > 1:
        newest = [SnapshotFolder(path).snapshots(model.bookmark.shard)[0] for model in models]
        raise UsageError(
            f"{path} holds {len(models)} shards, each a network of its own. Name one's snapshot:"
            + "".join(f"\n  {snapshot.path}" for snapshot in newest)
        )
    return models[0]


def refuse_other_settings(config: Config, models: Sequence[Model], path: Path) -> None:
    differences = config.model_settings.differences_from(models[0].settings)
    if differences:
        raise UsageError(
            f"{path} was made under other settings:\n"
            + "".join(f"  {key}: {a!r} here, {b!r} in the model\n" for key, a, b in differences)
            + "A model's settings never change. Take these keys out of the config, or name another "
            "with --config. To use the new ones, train a new model."
        )
