"""The committed records in one partition's part of a fetch response."""

import struct
from typing import Any

from kafka.errors import CorruptRecordError
from kafka.record.default_records import DefaultRecordBatch
from kafka.record.legacy_records import LegacyRecordBatch

from snowstream.brokers.interface import NO_TIMESTAMP, Fetched, Record
from snowstream.brokers.kafka.client import (
    BAD_CHECKSUM,
    BAD_COMPRESSION,
    BAD_HEADER,
    MALFORMED_RECORDS,
    Damage,
    FetchResult,
)
from snowstream.brokers.kafka_python.batches import decode_records
from snowstream.brokers.kafka_python.internals import uncompressed

# A fetch is bounded in compressed bytes. Past this many plain ones, the rest is fetched again.
MAX_DECODED_BYTES = 16 << 20

# How a batch starts in every format: its offset, the length of what follows that, and its format.
_PREFIX = struct.Struct(">qi4xb")
_LENGTH_END = 12


class _Unreadable(Exception):
    """The batch at hand is damaged. The argument is the cause."""


def read_committed(response: Any, offset: int, *, with_headers: bool) -> tuple[FetchResult, int]:
    """What the response holds from this offset on, and the leader's epoch at its last batch."""
    aborts = sorted(response.aborted_transactions or (), key=lambda abort: -abort.first_offset)
    aborting: set[int] = set()
    records: list[Record] = []
    rest = memoryview(response.records or b"")
    size, epoch, damage, is_first = 0, -1, None, True
    while len(rest) >= _PREFIX.size and size <= MAX_DECODED_BYTES:
        base_offset, length, magic = _PREFIX.unpack_from(rest)
        if _LENGTH_END + length > len(rest) and not is_first:
            break  # The broker truncates a response's last batch, but never its first.
        try:
            batch = _checked_batch(rest, length, magic)
            if magic < 2:
                records += _read_old_format(batch, offset)
            elif base_offset != offset and batch.next_offset > response.high_watermark:
                # No checksum covers the base offset. But a batch that starts where it should is
                # sound: Kafka takes the watermark before it reads, so new records may pass that.
                raise _Unreadable(BAD_HEADER)
            else:
                while aborts and aborts[-1].first_offset <= batch.last_offset:
                    aborting.add(aborts.pop().producer_id)
                if batch.is_control_batch:
                    if _is_abort_marker(batch):
                        aborting.discard(batch.producer_id)
                elif not (batch.is_transactional and batch.producer_id in aborting):
                    size += _decode(records, batch, offset, with_headers)
                offset, epoch = max(offset, batch.next_offset), batch.leader_epoch
        except _Unreadable as error:
            damage = Damage(error.args[0], base_offset)
        offset = max(offset, records[-1].offset + 1) if records else offset
        if damage:
            break
        rest, is_first = rest[_LENGTH_END + length :], False
    at_end = damage is None and offset >= response.last_stable_offset
    return FetchResult(Fetched(records, offset, at_end), damage=damage), epoch


def _checked_batch(data: memoryview, length: int, magic: int) -> Any:
    if magic not in (0, 1, 2) or not _PREFIX.size <= _LENGTH_END + length <= len(data):
        raise _Unreadable(BAD_HEADER)
    data = data[: _LENGTH_END + length]
    try:
        batch = DefaultRecordBatch(data) if magic == 2 else LegacyRecordBatch(data, magic)
    except struct.error:
        raise _Unreadable(BAD_HEADER) from None
    if not batch.validate_crc():
        raise _Unreadable(BAD_CHECKSUM)
    return batch


def _is_abort_marker(batch: Any) -> bool:
    """Compaction can leave a control batch without its marker."""
    try:
        return any(marker.abort for marker in batch)
    except (CorruptRecordError, struct.error):
        raise _Unreadable(MALFORMED_RECORDS) from None


def _decode(records: list[Record], batch: Any, offset: int, with_headers: bool) -> int:
    """Add the batch's records from this offset on, and return its uncompressed size."""
    try:
        encoded = uncompressed(batch)
    except (TypeError, AttributeError, NameError, MemoryError):
        raise
    except Exception:  # Each codec has exceptions of its own, with no common base.
        raise _Unreadable(BAD_COMPRESSION) from None
    has_own_times = batch.timestamp_type == batch.CREATE_TIME
    try:
        decode_records(
            records,
            encoded,
            batch.base_offset,
            batch.first_timestamp if has_own_times else batch.max_timestamp,
            has_own_times=has_own_times,
            from_offset=offset,
            with_headers=with_headers,
        )
    except ValueError:
        raise _Unreadable(MALFORMED_RECORDS) from None
    return len(encoded)


def _read_old_format(batch: Any, offset: int) -> list[Record]:
    """Logs keep what was written before Kafka 0.11 as it was."""
    return [
        Record(old.offset, old.timestamp or NO_TIMESTAMP, old.key, old.value)
        for old in batch
        if old.offset >= offset
    ]
