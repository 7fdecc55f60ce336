"""A model: a fold, where it came from, and how far along the journal it is."""

import hashlib
import json
import struct
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, BinaryIO

import msgpack
from pydantic import BaseModel, ValidationError

from snowstream.errors import UsageError
from snowstream.journal.entry import FOLD_VERSION, Entry, Server
from snowstream.learner.core import Core
from snowstream.model.fold import Fold
from snowstream.model.settings import ModelSettings
from snowstream.model.tally import LATE_LABEL_OUTCOMES, Tally
from snowstream.snapshots import format as snapshot_format
from snowstream.snapshots.atomic import write_atomically
from snowstream.snapshots.format import Damaged

_NETWORK, _STATE, _PENDING = range(3)


class Lineage(BaseModel):
    """With the settings and the journal, this decides what a model is."""

    origin: str | None = None
    """The digest of the network that it started from, unless that was blank."""
    origin_time: int = 0
    """That network's stream time, if it was of this pipeline."""
    first_entry: int = 0
    floors: dict[str, int] = {}
    """By topic id and partition: the offset below which this model takes no record."""
    gaps: int = 0
    """How many holes in its input were allowed."""


class JournalPosition(BaseModel):
    """A model's place in the journal. A model trained on a file has a blank one."""

    pipeline_name: str = ""
    pipeline: str = ""
    shard: int = 0
    shards: int = 1
    next_entry: int = 0
    records_taken: int = 0
    """Of the next entry, where a replay's `--until` fell inside it."""
    last_entry: Entry | None = None
    journal_offset: int = 0
    """At or before the last entry."""


class Header(BaseModel):
    fold_version: int
    name: str
    fingerprint: str
    settings: ModelSettings
    lineage: Lineage
    bookmark: JournalPosition


@dataclass
class Model:
    fold: Fold
    name: str = "main"
    lineage: Lineage = field(default_factory=Lineage)
    bookmark: JournalPosition = field(default_factory=JournalPosition)
    fingerprint: str = ""
    is_ahead: bool = False
    """Memory holds more than the journal has committed: never save it; after a failure, drop it."""

    def __post_init__(self) -> None:
        if not self.fingerprint:
            self.renew_fingerprint()

    def renew_fingerprint(self) -> None:
        parts = [FOLD_VERSION, self.settings.model_dump(mode="json"), self.lineage.model_dump()]
        text = json.dumps(parts, sort_keys=True)
        self.fingerprint = hashlib.sha256(text.encode()).hexdigest()[:16]

    @property
    def settings(self) -> ModelSettings:
        return self.fold.settings

    def as_server(self) -> Server:
        """A follower of the same model must arrive at exactly these numbers."""
        board = self.fold.scoreboard
        counts = {
            "examples": board.examples,
            "learned": board.learned,
            "scored": board.scored,
            "mistakes": board.mistakes,
            "rejected": board.rejected.total(),
            "confidence_sum": board.confidence_sum,
        }
        return Server(model=self.name, fingerprint=self.fingerprint, counts=counts)

    def pass_entry(self, entry: Entry, journal_offset: int) -> None:
        """Call it once the entry is both folded and committed."""
        bookmark = self.bookmark
        bookmark.last_entry, bookmark.journal_offset = entry, journal_offset
        bookmark.next_entry, bookmark.records_taken = entry.number + 1, 0
        self.is_ahead = False

    def encode(self) -> Iterator[bytes]:
        header = Header(
            fold_version=FOLD_VERSION,
            name=self.name,
            fingerprint=self.fingerprint,
            settings=self.settings,
            lineage=self.lineage,
            bookmark=self.bookmark,
        )
        fold = self.fold
        sections = [fold.core.dump(), [msgpack.packb(fold.dump())], fold.pending.dump()]
        yield from snapshot_format.encode(header.model_dump_json().encode(), sections)

    def save(self, path: Path) -> None:
        try:
            write_atomically(path, self.encode())
        except OSError as error:
            raise UsageError(f"Cannot write the model to {path}: {error.strerror}.") from None

    @staticmethod
    def decode(stream: BinaryIO, name: object) -> "Model":
        header = decode_header(stream, name)
        sections = snapshot_format.read_sections(stream, name)
        settings = header.settings
        try:
            core = Core.load(settings.network, memoryview(sections.pop(_NETWORK)))
            fold = Fold(settings, core)
            fold.restore(msgpack.unpackb(sections[_STATE], strict_map_key=False, use_list=False))
            fold.pending.restore(_drained(sections[_PENDING]))
        except (ValueError, TypeError, LookupError, OverflowError, struct.error) as error:
            raise Damaged(name, f"its state makes no sense ({error})") from None
        return Model(fold, header.name, header.lineage, header.bookmark, header.fingerprint)

    @staticmethod
    def load(path: Path) -> "Model":
        with _open(path) as stream:
            return Model.decode(stream, path)


def _drained(section: bytearray) -> Iterator[Any]:
    """Its packed values. The section shrinks meanwhile, so that they are not in memory twice."""
    unpacker, block = msgpack.Unpacker(), 1 << 20
    while section:
        unpacker.feed(section[:block])
        del section[:block]
        yield from unpacker


def load_header(path: Path) -> Header:
    with _open(path) as stream:
        return decode_header(stream, path)


def _open(path: Path) -> BinaryIO:
    try:
        return path.open("rb")
    except OSError as error:
        raise Damaged(path, f"it cannot be read ({error.strerror})") from None


def decode_header(stream: BinaryIO, name: object) -> Header:
    try:
        header = Header.model_validate_json(snapshot_format.read_header(stream, name))
    except ValidationError:
        raise UsageError(
            f"{name} has settings that this snowstream does not know. Upgrade snowstream to the "
            "release that wrote it."
        ) from None
    if header.fold_version != FOLD_VERSION:
        raise UsageError(
            f"{name} was learned under version {header.fold_version} of the rules, and this "
            f"snowstream has version {FOLD_VERSION}. Upgrade snowstream to the release that wrote "
            "it, or make a new model with `replay --into NEW`."
        )
    return header


def digest_of(models: Sequence[Model]) -> str:
    """Of one network, its own digest; of several shards, a hash of theirs."""
    digests = [model.fold.core.digest() for model in models]
    if len(digests) == 1:
        return digests[0]
    return hashlib.sha256(" ".join(digests).encode()).hexdigest()[: len(digests[0])]


def tally_of(models: Iterable[Model]) -> Tally:
    return sum((model.fold.scoreboard.tally() for model in models), Tally())


def result_of(models: Sequence[Model]) -> dict[str, Any]:
    """What every command says of a model under `--json`."""
    tally = tally_of(models)
    return {
        **tally.counts(),
        "digest": digest_of(models) if models else None,
        "late_labels": {outcome: tally.late_labels[outcome] for outcome in LATE_LABEL_OUTCOMES},
        "pending": sum(model.fold.pending.counts()["waiting"] for model in models),
    }
