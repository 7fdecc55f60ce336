"""Snapshots in the models topic, from which Kafka alone can restore a model."""

import io
import struct
import uuid
from collections.abc import Iterator
from contextlib import closing, suppress
from itertools import islice
from typing import BinaryIO

from snowstream.brokers.interface import CorruptBatch, Fenced, Outgoing, Writer
from snowstream.formats import check_version
from snowstream.journal.control import Control, Manifest, Upload, read_control, version_prefix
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

# Each part is a transaction, which must end within Kafka's 60 s. This allows a quota of 40 kB/s.
CHUNKS_PER_PART = 4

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
    """The chunks go in parts, under keys of their own. Then comes the manifest, and only then are
    the last snapshot's chunks deleted. So one is whole at every moment.

    The control topic takes no part in transactions, so a publisher that dies delays no takeover.
    Another replica's point of upgrade is left standing, unless `replacing` names it.
    """
    broker, header = pipeline.broker, decode_header(snapshot, "The snapshot to publish")
    name, shard, control = header.name, header.position.shard, read_control(pipeline)
    previous = control.manifest(name, shard)
    if previous and previous.upgrades not in (header.upgrades, replacing):
        return
    with closing(broker.writer(f"{pipeline.config.name}-{name}-{shard}-publisher")) as writer:
        control.refresh()  # Earlier publishers are fenced now, but one may have finished.
        if control.manifest(name, shard) != previous:
            raise Fenced(f"Another replica has just published shard {shard} of {name}.")
        earlier = control.uploads(name, shard, header.fold_version)
        # What failed attempts have left goes first, or a run of them would fill the topic.
        standing = [x for x in earlier if previous and x.publication == previous.publication]
        if previous and not standing:  # A reader then takes the rival's chunks, which follow.
            standing = earlier[:1]
        _discard(pipeline, control, writer, [each for each in earlier if each not in standing])
        count = -(-snapshot.seek(0, io.SEEK_END) // CHUNK_BYTES)
        upload = Upload(
            model=name,
            shard=shard,
            fold_version=header.fold_version,
            publication=uuid.uuid4().hex,
            chunks=count,
        )
        control.announce(upload)
        offset = broker.end_offsets([pipeline.models])[pipeline.models]
        chunks = _chunks_of(snapshot, upload)
        while part := list(islice(chunks, CHUNKS_PER_PART)):
            writer.commit({pipeline.models.topic: part})
        manifest = _manifest_of(pipeline, header, upload, offset, previous)
        control.announce(manifest)
        with suppress(Fenced):  # The next publisher has begun, and does it.
            _discard(pipeline, control, writer, standing)
    if manifest.published_at - manifest.first_published_at >= KEEP_EARLIER_VERSIONS_SECONDS:
        _unpublish_earlier_versions(pipeline, control, header)


def _discard(pipeline: Pipeline, control: Control, writer: Writer, uploads: list[Upload]) -> None:
    for upload in uploads:
        writer.commit({pipeline.models.topic: _tombstones(upload)})
        control.withdraw(upload)


def _manifest_of(
    pipeline: Pipeline, header: Header, upload: Upload, offset: int, previous: Manifest | None
) -> Manifest:
    now = pipeline.clock.time()
    return Manifest(
        model=upload.model,
        pipeline=pipeline.id,
        shard=upload.shard,
        fingerprint=header.fingerprint,
        fold_version=header.fold_version,
        upgrades=header.upgrades,
        next_entry=header.position.next_entry,
        needs=needs_of(pipeline, header.position),
        offset=offset,
        chunks=upload.chunks,
        publication=upload.publication,
        published_at=now,
        first_published_at=previous.first_published_at if previous else now,
        excluded=header.settings.learning.periods,
        excluded_matches=[match.digest for match in header.settings.learning.matches],
    )


def _unpublish_earlier_versions(pipeline: Pipeline, control: Control, header: Header) -> None:
    """Once the journal has an entry of this version, no earlier release can use them."""
    entry = entry_before(header.position)
    for manifest in control.manifests(header.name, header.position.shard):
        if entry and manifest.fold_version < entry.fold_version:
            unpublish(pipeline, control, manifest)


def needs_of(pipeline: Pipeline, position: JournalPosition) -> dict[str, int]:
    entry = entry_before(position)
    ends = entry.ends if entry else {}
    needs = ends | {pipeline.journal(position.shard): position.journal_offset}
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


def unpublish(pipeline: Pipeline, control: Control, notice: Manifest) -> None:
    """The chunks go first, so that after an interruption the model is still there to delete."""
    uploads = control.uploads(notice.model, notice.shard, notice.fold_version)
    notices: list[Manifest | Upload] = [*uploads, notice]
    for each in notices:
        pipeline.broker.send(pipeline.models.topic, _tombstones(each))
        control.withdraw(each)


def _chunks_of(snapshot: BinaryIO, upload: Upload) -> Iterator[Outgoing]:
    snapshot.seek(0)
    publication = bytes.fromhex(upload.publication)
    for index, key in enumerate(_keys_of(upload)):
        head = _CHUNK_HEADER.pack(CHUNK_VERSION, publication, index, upload.chunks)
        yield Outgoing(key, head + snapshot.read(CHUNK_BYTES), partition=0)


def _tombstones(notice: Manifest | Upload) -> list[Outgoing]:
    return [Outgoing(key, None, partition=0) for key in _keys_of(notice)]


def _keys_of(notice: Manifest | Upload) -> list[bytes]:
    prefix = _key_prefix(notice.fold_version, notice.model, notice.shard)
    prefix += f"{notice.publication}/".encode() if notice.publication else b""
    return [b"%s%d" % (prefix, index) for index in range(notice.chunks)]


def _key_prefix(fold_version: int, model: str, shard: int) -> bytes:
    return f"{version_prefix(fold_version)}{model}/{shard}/".encode()
