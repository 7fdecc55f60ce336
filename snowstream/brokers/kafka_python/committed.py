"""The committed records in one partition's part of a fetch."""

from typing import Any

from kafka.errors import CorruptRecordError
from kafka.record import MemoryRecords

from snowstream.brokers.interface import NO_TIMESTAMP, Fetched, Record
from snowstream.brokers.kafka.client import FetchResult
from snowstream.brokers.kafka_python.batches import decode_records
from snowstream.brokers.kafka_python.internals import uncompressed

# A fetch is bounded in compressed bytes. Past this many plain ones, the rest is fetched again.
MAX_DECODED_BYTES = 16 << 20


def read_committed(answer: Any, offset: int, *, with_headers: bool) -> tuple[FetchResult, int]:
    """What the answer holds from this offset on, and the leader's epoch at its last batch."""
    aborts = sorted(answer.aborted_transactions or (), key=lambda abort: -abort.first_offset)
    aborting: set[int] = set()
    records: list[Record] = []
    size, epoch = 0, -1
    for batch in MemoryRecords(answer.records or b""):
        if size > MAX_DECODED_BYTES:
            break
        if not batch.validate_crc():
            raise CorruptRecordError(f"the batch after offset {offset} fails its checksum")
        if batch.magic < 2:
            records += _read_old_format(batch, offset)
            offset = records[-1].offset + 1 if records else offset
            continue
        while aborts and aborts[-1].first_offset <= batch.last_offset:
            aborting.add(aborts.pop().producer_id)
        if batch.is_control_batch:
            # Compaction can leave a control batch without its marker.
            if any(marker.abort for marker in batch):
                aborting.discard(batch.producer_id)
        elif not (batch.is_transactional and batch.producer_id in aborting):
            has_own_times = batch.timestamp_type == batch.CREATE_TIME
            records += decode_records(
                encoded := uncompressed(batch),
                batch.base_offset,
                batch.first_timestamp if has_own_times else batch.max_timestamp,
                has_own_times=has_own_times,
                from_offset=offset,
                with_headers=with_headers,
            )
            size += len(encoded)
        offset, epoch = max(offset, batch.next_offset), batch.leader_epoch
    return FetchResult(Fetched(records, offset, offset >= answer.last_stable_offset)), epoch


def _read_old_format(batch: Any, offset: int) -> list[Record]:
    """Logs keep what was written before Kafka 0.11 as it was."""
    return [
        Record(old.offset, old.timestamp or NO_TIMESTAMP, old.key, old.value)
        for old in batch
        if old.offset >= offset
    ]
