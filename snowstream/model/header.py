"""A snapshot's header: which model it holds, and how far along the journal."""

import json
from pathlib import Path
from typing import Any, BinaryIO

from pydantic import BaseModel, ValidationError, field_serializer

from snowstream.formats import TooNew, check_version
from snowstream.model import versions
from snowstream.model.migrations import migrate_header
from snowstream.model.settings import ModelSettings
from snowstream.model.versions import Upgrades
from snowstream.snapshots import format as snapshot_format
from snowstream.snapshots.format import Damaged


class Lineage(BaseModel):
    """Where a model came from. With the settings and the journal, this decides what it is."""

    origin: str | None = None
    """The digest of the network that it started from, unless that was blank."""
    origin_time: int = 0
    """That network's stream time, if it was of this pipeline."""
    first_entry: int = 0
    floors: dict[str, int] = {}
    """By topic id and partition: the offset below which this model takes no record."""
    gaps: int = 0
    """How many holes in its input were allowed."""
    skipped: list[str] = []
    """The ranges of offsets that `replay --skip` left out."""
    lessons_key: str | None = None
    """With shards: the record key of a replayed model's lessons. Any other's is its name."""


class LessonPosition(BaseModel):
    """A shard's place in the lessons of its model. The lists go by shard, or are still empty."""

    taken: list[int] = []
    """The number of the next batch of lessons to take or, for the shard itself, to teach."""
    topic_id: str = ""
    offsets: list[int] = []
    """In the lessons topic, at or before that batch."""
    times: tuple[int, int] | None = None
    """The span of stream time that the lessons taken may be from."""


class JournalPosition(BaseModel):
    """A model's place in the journal. A model trained on a file has a blank one."""

    pipeline_name: str = ""
    pipeline: str = ""
    shard: int = 0
    shards: int = 1
    next_entry: int = 0
    records_taken: int = 0
    """Of the next entry, where a replay's `--until` fell inside it."""
    last_entry: str | None = None
    """As the journal spells it."""
    journal_offset: int = 0
    """At or before the last entry."""
    lessons: LessonPosition = LessonPosition()


class Header(BaseModel):
    """All that can be known of a snapshot without loading it."""

    fold_version: int
    name: str
    fingerprint: str
    upgrades: Upgrades = ()
    settings: ModelSettings
    lineage: Lineage
    position: JournalPosition
    sections: list[str]
    """The name of each section of the body, in their order."""

    @property
    def upgrades_when_loaded(self) -> Upgrades:
        """Loading a pipeline's snapshot of an earlier fold version makes a point of upgrade."""
        if self.fold_version == versions.FOLD_VERSION or not self.position.pipeline:
            return self.upgrades
        return (*self.upgrades, (versions.FOLD_VERSION, self.position.next_entry))

    @field_serializer("settings")
    def _store_settings(self, settings: ModelSettings) -> dict[str, Any]:
        return settings.to_stored()


def load_header(path: Path) -> Header:
    with open_snapshot(path) as stream:
        return decode_header(stream, path)


def open_snapshot(path: Path) -> BinaryIO:
    try:
        return path.open("rb")
    except OSError as error:
        raise Damaged(path, f"it cannot be read ({error.strerror})") from None


def decode_header(stream: BinaryIO, name: object) -> Header:
    format_version, text = snapshot_format.read_header(stream, name)
    try:
        fields = json.loads(text)
        check_version(name, "fold version", fields["fold_version"], versions.FOLD_VERSION)
        migrate_header(fields, format_version)
        return Header(**fields | {"settings": _parse_settings(fields["settings"], name)})
    except (ValueError, TypeError, LookupError, AttributeError):
        raise Damaged(name, "its header makes no sense") from None


def _parse_settings(stored: dict[str, Any], name: object) -> ModelSettings:
    try:
        return ModelSettings.from_stored(stored)
    except ValidationError as error:
        key = ".".join(map(str, error.errors()[0]["loc"]))
        raise TooNew(name, f"a setting that this snowstream does not know, {key}") from None
