"""A model, and its snapshot."""

import hashlib
import json
import struct
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, BinaryIO

import msgpack

from snowstream.errors import UsageError
from snowstream.model import versions
from snowstream.model.fold import Fold, section_name
from snowstream.model.header import Header, JournalPosition, Lineage, decode_header, open_snapshot
from snowstream.model.heads import NETWORKS
from snowstream.model.lock import ModelLock
from snowstream.model.migrations import FoldState, migrate_state
from snowstream.model.settings import ModelSettings
from snowstream.model.versions import Upgrades
from snowstream.snapshots import format as snapshot_format
from snowstream.snapshots.atomic import write_atomically
from snowstream.snapshots.format import Damaged


@dataclass
class Model:
    """One shard's fold, with its name, where it came from, and its place in the journal."""

    fold: Fold
    name: str = "main"
    lineage: Lineage = field(default_factory=Lineage)
    position: JournalPosition = field(default_factory=JournalPosition)
    fingerprint: str = ""
    """Tells it from another model of that name. An upgrade does not change it."""
    upgrades: Upgrades = ()
    is_ahead: bool = False
    """Memory holds more than the journal has committed: never save it; after a failure, drop it."""
    has_caught_up: bool = False
    """It has been level with the journal in this process, and so may answer over HTTP."""
    lock: ModelLock = field(default_factory=ModelLock, repr=False, compare=False)

    def __post_init__(self) -> None:
        if not self.fingerprint:
            self.renew_fingerprint()

    def renew_fingerprint(self) -> None:
        parts = [versions.FOLD_VERSION, self.settings.to_stored(), self.lineage.model_dump()]
        text = json.dumps(parts, sort_keys=True)
        self.fingerprint = hashlib.sha256(text.encode()).hexdigest()[:16]

    @property
    def settings(self) -> ModelSettings:
        return self.fold.settings

    def encode(self) -> Iterator[bytes]:
        assert not self.is_ahead, "a snapshot holds only what is committed"
        fold = self.fold
        sections: dict[str, snapshot_format.Section] = {
            section_name("network", head.name): head.network.dump() for head in fold.heads
        }
        sections["fold"] = [msgpack.packb(fold.dump())]
        tables = [joiner.pending for joiner in fold.joiners]
        for index, joiner in enumerate(fold.joiners):
            items = joiner.pending.dump(tables[:index])
            sections[section_name("pending", joiner.head.name)] = _packed(items)
            sections[section_name("expired", joiner.head.name)] = joiner.expired.dump()
        header = Header(
            fold_version=versions.FOLD_VERSION,
            name=self.name,
            fingerprint=self.fingerprint,
            upgrades=self.upgrades,
            settings=self.settings,
            lineage=self.lineage,
            position=self.position,
            sections=list(sections),
        )
        yield from snapshot_format.encode(header.model_dump_json().encode(), sections.values())

    def save(self, path: Path) -> None:
        try:
            write_atomically(path, self.encode())
        except OSError as error:
            raise UsageError(f"Cannot write the model to {path}: {error.strerror}.") from None

    @staticmethod
    def decode(stream: BinaryIO, name: object) -> "Model":
        """What an earlier release stored is migrated. A section that is unknown is passed over."""
        header = decode_header(stream, name)
        sections = snapshot_format.read_sections(stream, header.sections, name)
        try:
            fold = _fold_of(header, sections)
        except _NONSENSE as error:
            raise Damaged(name, f"its state makes no sense ({error})") from None
        upgrades = header.upgrades_when_loaded
        return Model(
            fold, header.name, header.lineage, header.position, header.fingerprint, upgrades
        )

    @staticmethod
    def load(path: Path) -> "Model":
        with open_snapshot(path) as stream:
            return Model.decode(stream, path)


_BLOCK_BYTES = 1 << 20
_NONSENSE = (ValueError, TypeError, LookupError, AttributeError, OverflowError, struct.error)


def _fold_of(header: Header, sections: dict[str, bytearray]) -> Fold:
    settings, targets = header.settings, header.settings.all_targets
    networks = [
        NETWORKS[x.task].load(
            settings.network, memoryview(sections.pop(section_name("network", name)))
        )
        for name, x in targets.items()
    ]
    state = FoldState(
        settings,
        msgpack.unpackb(sections.pop("fold"), strict_map_key=False, use_list=False),
        {name: _drained(sections.pop(section_name("pending", name))) for name in targets},
    )
    migrate_state(state, header.fold_version)
    fold = Fold(settings, *networks)
    fold.restore(state.fold)
    tables = [joiner.pending for joiner in fold.joiners]
    for index, (name, joiner) in enumerate(zip(targets, fold.joiners, strict=True)):
        joiner.pending.restore(state.pending[name], tables[:index])
        joiner.expired.restore(sections.pop(section_name("expired", name), b""))
    return fold


def _packed(values: Iterable[Any]) -> Iterator[bytes]:
    """In blocks, since each piece of a section has a cost of its own."""
    block, pack = bytearray(), msgpack.Packer().pack
    for value in values:
        block += pack(value)
        if len(block) >= _BLOCK_BYTES:
            yield bytes(block)
            block.clear()
    yield bytes(block)


def _drained(section: bytearray) -> Iterator[Any]:
    """Its packed values. The section shrinks meanwhile, so that they are not in memory twice."""
    unpacker = msgpack.Unpacker()
    while section:
        unpacker.feed(section[:_BLOCK_BYTES])
        del section[:_BLOCK_BYTES]
        yield from unpacker
