"""A model's folder of snapshots: their names, their order, and which of them stay."""

import re
import time
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from snowstream.snapshots.atomic import UNFINISHED_SUFFIX, write_atomically
from snowstream.snapshots.settings import KeepSettings

_TIME_FORMAT = "%Y%m%dT%H%M%SZ"
_NAME = re.compile(r"(\d{8}T\d{6}Z)-shard(\d+)-entry(\d+)\.snapshot")

# Replicas may share a folder, so a temporary file counts as left behind only after this long.
ABANDONED_AFTER_SECONDS = 600


class Snapshot(NamedTuple):
    """A snapshot's file, and what its name says. The later in the journal sorts higher."""

    entries: int
    """How many journal entries lie behind it."""
    saved_at: datetime
    shard: int
    path: Path


class SnapshotFolder:
    def __init__(self, path: Path) -> None:
        self.path = path

    def snapshots(self, shard: int | None = None) -> list[Snapshot]:
        """The newest first."""
        found = filter(None, map(parse_name, self.path.glob("*.snapshot")))
        return sorted((each for each in found if shard in (None, each.shard)), reverse=True)

    def place(self, shard: int, entries: int, now: datetime) -> Snapshot:
        now = now.astimezone(UTC).replace(microsecond=0)
        name = f"{now:{_TIME_FORMAT}}-shard{shard}-entry{entries}.snapshot"
        return Snapshot(entries, now, shard, self.path / name)

    def save(self, snapshot: Snapshot, blocks: Iterable[bytes], keep: KeepSettings) -> None:
        """A failed write prunes nothing."""
        self._remove_abandoned()
        write_atomically(snapshot.path, blocks)
        present = self.snapshots(snapshot.shard)
        room = keep.max_bytes / len({snapshot.shard, *(each.shard for each in self.snapshots())})
        for surplus in set(present) - _fitting([snapshot, *_to_keep(present, keep)], room):
            surplus.path.unlink(missing_ok=True)

    def delete(self) -> None:
        """Remove the snapshots, and the folder unless it holds anything else."""
        for path in [*(each.path for each in self.snapshots()), *self._unfinished()]:
            path.unlink(missing_ok=True)
        with suppress(OSError):
            self.path.rmdir()

    def _unfinished(self) -> list[Path]:
        return list(self.path.glob(f".*.snapshot.*{UNFINISHED_SUFFIX}"))

    def _remove_abandoned(self) -> None:
        for path in self._unfinished():
            with suppress(FileNotFoundError):
                if time.time() - path.stat().st_mtime > ABANDONED_AFTER_SECONDS:
                    path.unlink()


def parse_name(path: Path) -> Snapshot | None:
    match = _NAME.fullmatch(path.name)
    try:
        return match and Snapshot(
            int(match[3]), datetime.fromisoformat(match[1]), int(match[2]), path
        )
    except ValueError:
        return None


def _to_keep(newest_first: list[Snapshot], keep: KeepSettings) -> list[Snapshot]:
    """The most needed first. An undo can start from any earlier one, so reach counts most."""
    kept = newest_first[: keep.recent]
    for period_format, count in (("%Y%m%d", keep.daily), ("%Y%m%d%H", keep.hourly)):
        first_of_period = {each.saved_at.strftime(period_format): each for each in newest_first}
        kept += list(first_of_period.values())[:count]
    return kept


def _fitting(wanted: list[Snapshot], room: float) -> set[Snapshot]:
    """The first, and as many of the next as fit with it."""
    kept: set[Snapshot] = set()
    for snapshot in dict.fromkeys(wanted):
        with suppress(FileNotFoundError):  # Another replica may share the folder.
            room -= snapshot.path.stat().st_size
        if kept and room < 0:
            break
        kept.add(snapshot)
    return kept
