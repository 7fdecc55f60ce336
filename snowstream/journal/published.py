"""Snapshots in the models topic, from which Kafka alone can restore a model."""

import io
import struct
import uuid
from contextlib import closing
from functools import partial
from typing import BinaryIO

from snowstream.brokers.interface import CorruptBatch, Outgoing
from snowstream.formats import check_version
from snowstream.journal.control import Control, Manifest, read_control, version_prefix
from snowstream.journal.pipeline import Pipeline
from snowstream.journal.progress import entry_before
from snowstream.journal.scanning import scan_to_end
from snowstream.model.header import Header, JournalPosition, decode_header
from snowstream.model.model import Model
from snowstream.model.versions import Upgrades
from snowstream.snapshots.format import Damaged

CHUNK_VERSION = 1

# Half of Kafka's default limit on a message.
CHUNK_BYTES = 512 * 1024
MAX_CHUNK_RECORD_BYTES = CHUNK_BYTES + 1024  # With its key, its header and Kafka's framing.

# An earlier release's snapshot stays at least this long after an upgrade. Without it, a straggler
# of that release would say that its model was deleted, and not that it needs upgrading.
KEEP_EARLIER_VERSIONS_SECONDS = 3600

# Version, publication, this chunk's index, and the number of chunks.
_CHUNK_HEADER = struct.Struct("<B16sII")


def publish_model(pipeline: Pipeline, model: Model) -> None:
    snapshot = io.BytesIO(b"".join(model.encode()))
    Model.decode(snapshot, f"The new snapshot of {model.name}")  # Only what loads is published.
    snapshot.seek(0)
    publish(pipeline, snapshot)


def publish(pipeline: Pipeline, snapshot: BinaryIO, replacing: Upgrades | None = None) -> None:
    """The chunks go in one transaction, and the manifest after it. The snapshot is known to load.

    The control topic takes no part in transactions, so a publisher that dies delays no takeover.
    Another replica's point of upgrade is left standing, unless `replacing` names it.
    """
    broker, header = pipeline.broker, decode_header(snapshot, "The snapshot to publish")
    name, shard = header.name, header.position.shard
    control = read_control(pipeline)
    previous = control.manifest(name, shard)
    if previous and previous.upgrades not in (header.upgrades, replacing):
        return
    chunks = _chunks_of(snapshot, _key_prefix(header.fold_version, name, shard))
    surplus = _tombstones(previous, start=len(chunks)) if previous else []
    offset = broker.end_offsets([pipeline.models])[pipeline.models]
    with closing(broker.writer(f"{pipeline.config.name}-{name}-{shard}-publisher")) as writer:
        writer.commit({pipeline.models.topic: [*chunks, *surplus]})
    now = pipeline.clock.time()
    manifest = Manifest(
        model=name,
        pipeline=pipeline.id,
        shard=shard,
        fingerprint=header.fingerprint,
        fold_version=header.fold_version,
        upgrades=header.upgrades,
        next_entry=header.position.next_entry,
        needs=needs_of(pipeline, header.position),
        offset=offset,
        chunks=len(chunks),
        published_at=now,
        first_published_at=previous.first_published_at if previous else now,
        excluded=header.settings.learning.periods,
        excluded_matches=[match.digest for match in header.settings.learning.matches],
    )
    control.announce(manifest)
    if now - manifest.first_published_at >= KEEP_EARLIER_VERSIONS_SECONDS:
        _unpublish_earlier_versions(pipeline, control, header)


def _unpublish_earlier_versions(pipeline: Pipeline, control: Control, header: Header) -> None:
    """Once the journal has an entry of this version, no earlier release can use them."""
    entry = entry_before(header.position)
    for manifest in control.manifests(header.name, header.position.shard):
        if entry and manifest.fold_version < entry.fold_version:
            unpublish(pipeline, control, manifest)


def needs_of(pipeline: Pipeline, position: JournalPosition) -> dict[str, int]:
    entry = entry_before(position)
    needs = {**(entry.ends if entry else {})}
    needs[pipeline.journal(position.shard)] = position.journal_offset
    return {str(partition): offset for partition, offset in needs.items()}


def fetch(pipeline: Pipeline, manifest: Manifest) -> Model:
    """The manifest's snapshot or, if compaction has taken that, the one that replaced it."""
    name = f"The published snapshot of {manifest.model}, shard {manifest.shard},"
    try:
        return Model.decode(_joined_chunks(pipeline, manifest, name), name)
    except CorruptBatch as error:
        raise Damaged(name, str(error).rstrip(".")) from None


def _joined_chunks(pipeline: Pipeline, manifest: Manifest, name: str) -> BinaryIO:
    prefix = _key_prefix(manifest.fold_version, manifest.model, manifest.shard)
    snapshot, expected = io.BytesIO(), None
    for record in scan_to_end(pipeline.broker, pipeline.models, manifest.offset, committed=False):
        value = record.value or b""
        if not (record.key or b"").startswith(prefix) or len(value) < _CHUNK_HEADER.size:
            continue
        version, publication, index, count = _CHUNK_HEADER.unpack_from(value)
        check_version(name, "chunk format", version, CHUNK_VERSION)
        if index == 0:
            snapshot, expected = io.BytesIO(), (publication, 0)
        if (publication, index) == expected:
            snapshot.write(memoryview(value)[_CHUNK_HEADER.size :])
            expected = (publication, index + 1)
            if index + 1 == count:
                snapshot.seek(0)
                return snapshot
    raise Damaged(name, f"{pipeline.models.topic} does not hold all of its chunks")


def unpublish(pipeline: Pipeline, control: Control, manifest: Manifest) -> None:
    """The chunks go first, so that after an interruption the model is still there to delete."""
    pipeline.broker.send(pipeline.models.topic, _tombstones(manifest, start=0))
    control.withdraw(manifest)


def _chunks_of(snapshot: BinaryIO, prefix: bytes) -> list[Outgoing]:
    count = -(-snapshot.seek(0, io.SEEK_END) // CHUNK_BYTES)
    snapshot.seek(0)
    publication = uuid.uuid4().bytes
    return [
        Outgoing(
            b"%s%d" % (prefix, index),
            _CHUNK_HEADER.pack(CHUNK_VERSION, publication, index, count) + part,
            partition=0,
        )
        for index, part in enumerate(iter(partial(snapshot.read, CHUNK_BYTES), b""))
    ]


def _tombstones(manifest: Manifest, start: int) -> list[Outgoing]:
    prefix = _key_prefix(manifest.fold_version, manifest.model, manifest.shard)
    return [
        Outgoing(b"%s%d" % (prefix, index), None, partition=0)
        for index in range(start, manifest.chunks)
    ]


def _key_prefix(fold_version: int, model: str, shard: int) -> bytes:
    return f"{version_prefix(fold_version)}{model}/{shard}/".encode()
