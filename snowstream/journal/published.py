"""Snapshots in the models topic, from which Kafka alone can restore a model."""

import io
import struct
import time
import uuid
from contextlib import closing
from functools import partial
from typing import BinaryIO

from snowstream.brokers.interface import Outgoing
from snowstream.journal.control import Control, Manifest, read_control
from snowstream.journal.pipeline import Pipeline
from snowstream.journal.scanning import scan_to_end
from snowstream.model.model import JournalPosition, Model, decode_header
from snowstream.snapshots.format import Damaged

CHUNK_VERSION = 1

# Half of Kafka's default limit on a message.
CHUNK_BYTES = 512 * 1024
MAX_CHUNK_RECORD_BYTES = CHUNK_BYTES + 1024  # With its key, its header and Kafka's framing.

# Version, publication, this chunk's index, and the number of chunks.
_CHUNK_HEADER = struct.Struct("<B16sII")


def publish_model(pipeline: Pipeline, model: Model) -> None:
    publish(pipeline, io.BytesIO(b"".join(model.encode())))


def publish(pipeline: Pipeline, snapshot: BinaryIO) -> None:
    """The chunks go in one transaction, and the manifest after it.

    The control topic takes no part in transactions, so a publisher that dies delays no takeover.
    """
    broker, header = pipeline.broker, decode_header(snapshot, "The snapshot to publish")
    name, shard = header.name, header.bookmark.shard
    control = read_control(pipeline)
    chunks = _chunks_of(snapshot, name, shard)
    previous = control.manifest(name, shard)
    surplus = _tombstones(previous, start=len(chunks)) if previous else []
    offset = broker.end_offsets([pipeline.models])[pipeline.models]
    with closing(broker.writer(f"{pipeline.config.name}-{name}-{shard}-publisher")) as writer:
        writer.commit({pipeline.models.topic: [*chunks, *surplus]})
    manifest = Manifest(
        model=name,
        pipeline=pipeline.id,
        shard=shard,
        fingerprint=header.fingerprint,
        next_entry=header.bookmark.next_entry,
        needs=needs_of(pipeline, header.bookmark),
        offset=offset,
        chunks=len(chunks),
        published_at=time.time(),
        excluded=header.settings.learning.exclude,
    )
    control.announce(manifest)


def needs_of(pipeline: Pipeline, bookmark: JournalPosition) -> dict[str, int]:
    ends = bookmark.last_entry.ends if bookmark.last_entry else {}
    needs = {**ends, pipeline.journal(bookmark.shard): bookmark.journal_offset}
    return {str(partition): offset for partition, offset in needs.items()}


def fetch(pipeline: Pipeline, manifest: Manifest) -> Model:
    """The manifest's snapshot or, if compaction has taken that, the one that replaced it."""
    broker, models = pipeline.broker, pipeline.models
    name = f"The published snapshot of {manifest.model}, shard {manifest.shard},"
    prefix = _key_prefix(manifest.model, manifest.shard)
    snapshot, expected = io.BytesIO(), None
    for record in scan_to_end(broker, models, manifest.offset, committed=False):
        value = record.value or b""
        if not (record.key or b"").startswith(prefix) or len(value) < _CHUNK_HEADER.size:
            continue
        version, publication, index, count = _CHUNK_HEADER.unpack_from(value)
        if index == 0:
            snapshot, expected = io.BytesIO(), (CHUNK_VERSION, publication, 0)
        if (version, publication, index) == expected:
            snapshot.write(memoryview(value)[_CHUNK_HEADER.size :])
            expected = (version, publication, index + 1)
            if index + 1 == count:
                snapshot.seek(0)
                return Model.decode(snapshot, name)
    raise Damaged(name, f"{models.topic} does not hold all of its chunks")


def unpublish(pipeline: Pipeline, control: Control, manifest: Manifest) -> None:
    """The chunks go first, so that after an interruption the model is still there to delete."""
    pipeline.broker.send(pipeline.models.topic, _tombstones(manifest, start=0))
    control.withdraw(manifest)


def _chunks_of(snapshot: BinaryIO, model: str, shard: int) -> list[Outgoing]:
    count = -(-snapshot.seek(0, io.SEEK_END) // CHUNK_BYTES)
    snapshot.seek(0)
    publication = uuid.uuid4().bytes
    return [
        Outgoing(
            b"%s%d" % (_key_prefix(model, shard), index),
            _CHUNK_HEADER.pack(CHUNK_VERSION, publication, index, count) + part,
            partition=0,
        )
        for index, part in enumerate(iter(partial(snapshot.read, CHUNK_BYTES), b""))
    ]


def _tombstones(manifest: Manifest, start: int) -> list[Outgoing]:
    prefix = _key_prefix(manifest.model, manifest.shard)
    return [
        Outgoing(b"%s%d" % (prefix, index), None, partition=0)
        for index in range(start, manifest.chunks)
    ]


def _key_prefix(model: str, shard: int) -> bytes:
    return f"{model}/{shard}/".encode()
