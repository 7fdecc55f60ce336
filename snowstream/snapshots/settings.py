"""The `snapshots` section of the configuration."""

from pathlib import Path

from pydantic import Field

from snowstream.settings import Seconds, Section


class KeepSettings(Section):
    """Which snapshots stay on disk, for each shard."""

    recent: int = Field(default=3, ge=1)
    """The newest ones."""
    hourly: int = Field(default=24, ge=0)
    """The first of each of this many hours."""
    daily: int = Field(default=7, ge=0)
    """The first of each of this many days."""
    max_bytes: int = Field(default=10 * 1024**3, ge=0)
    """For a model's folder. Hourly ones give way first, then daily; the newest always stays."""


class SnapshotSettings(Section):
    """Saved states of the model, which shorten recovery and allow an undo."""

    path: Path = Path("state/snapshots")
    """The folder that holds a folder for each model."""
    every: Seconds = 60
    """How often a model that has changed is saved. Recovery repeats at most this much work."""
    publish_every: Seconds = 6 * 3600
    """How often a snapshot also goes to the broker, for replicas with an empty disk."""
    keep: KeepSettings = KeepSettings()
