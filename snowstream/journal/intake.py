"""Cuts new input into batches, each with the entry that describes it."""

import logging
from collections.abc import Sequence
from typing import NamedTuple

from snowstream.brokers.interface import Partition, Record
from snowstream.journal.buffers import MAX_BATCH_BYTES, Buffers
from snowstream.journal.checksum import checksum_of
from snowstream.journal.entry import Entry, Slice, Span, by_topic
from snowstream.journal.gaps import UnreadGap
from snowstream.journal.merge import cut
from snowstream.journal.pipeline import Pipeline, Watermarks, check_partition_counts
from snowstream.journal.schemas import (
    MAX_LOOKUPS_PER_BATCH,
    MAX_SCHEMAS_PER_BATCH,
    Readers,
    SchemaSource,
    as_journalled,
)
from snowstream.journal.skipping import Blocked, OffsetRange, split_skipped
from snowstream.model import versions
from snowstream.model.answers import Rejection
from snowstream.registry.client import RegistryUnavailable
from snowstream.registry.framing import schema_ids

log = logging.getLogger(__name__)

# Under a backlog, fetching goes on for this long at most to fill a batch.
GATHER_SECONDS = 0.1

# A partition that lags and yields nothing holds the others back for this long, and no longer.
STALLED_AFTER_SECONDS = 5.0


class Batch(NamedTuple):
    """The input of one transaction, and the entry that describes it."""

    entry: Entry
    slices: list[Slice]
    skipped: list[Rejection]
    """The records that `--skip` left out."""
    offsets: dict[Partition, int]
    """For the consumer group that lag tools watch."""
    readers: Readers
    """For the schemas that its records name."""


class Intake:
    """Reads a shard's input from the last entry on, and cuts it into batches.

    Its batches must be committed in order. If one is not, throw the intake away.
    """

    def __init__(
        self,
        pipeline: Pipeline,
        shard: int,
        previous: Entry | None,
        *,
        start_at: dict[Partition, int],
        accept_gap: bool,
        skip: Sequence[OffsetRange],
    ) -> None:
        """`start_at` is where a new pipeline begins. A partition added later is read whole."""
        self._pipeline, self._shard, self._skip = pipeline, shard, skip
        self._now = pipeline.clock.monotonic
        self._watermarks = watermarks = pipeline.watermarks()
        # If retention has left no whole entry, the journal's end is above every number used.
        journal = pipeline.journal(shard)
        afresh = watermarks.ends[journal] if watermarks.first[journal] else 0
        self._number = previous.number + 1 if previous else afresh
        check_partition_counts(pipeline.config, watermarks.topics)
        self._partitions = pipeline.inputs(watermarks, shard)
        self._spans = {span.partition: span for span in previous.spans} if previous else {}
        self._lost = self._resume(watermarks, {} if previous else start_at)
        if self._lost and not accept_gap:
            raise UnreadGap(self._lost)
        for loss in self._lost:
            log.warning("Skipping input that is gone: %s.", loss)
        for offsets in skip:
            if offsets.lies_before(previous):
                log.warning(
                    "The journal is past %s, so --skip changes nothing there. Take the flag out. "
                    "To make a model without those records, give it to `replay`.",
                    offsets,
                )
        self._partitions.sort(key=self._spans.__getitem__)
        self._moved_at = dict.fromkeys(self._partitions, self._now())
        self._cut_at: float | None = None
        has_registry = pipeline.config.registry.url is not None
        self._schemas = (
            SchemaSource(pipeline.config, pipeline.broker, records=True) if has_registry else None
        )
        needs_headers = has_registry or bool(pipeline.config.output.headers)
        self._buffers = Buffers(pipeline.broker, headers=needs_headers)
        for partition in self._partitions:
            span = self._spans[partition]
            self._buffers.seek(partition, span.topic_id, span.end)

    def _resume(self, watermarks: Watermarks, start_at: dict[Partition, int]) -> list[str]:
        """Set where each partition goes on, and say what cannot be read on the way there."""
        losses = []
        log_ends = self._pipeline.broker.end_offsets(self._partitions, committed=False)
        for partition in self._partitions:
            topic_id, first = watermarks.topics[partition.topic].id, watermarks.first[partition]
            known = self._spans.get(partition)
            start = known.end if known else max(first, start_at.get(partition, 0))
            if known and (loss := _loss_after(known, topic_id, first, log_ends[partition])):
                losses.append(loss)
                is_cut_back = known.topic_id == topic_id and start > first
                start = watermarks.ends[partition] if is_cut_back else first
            holds_labels = partition.topic in self._pipeline.config.topic_names.labels
            self._spans[partition] = Span(holds_labels, partition, topic_id, start, start)
        for partition, span in list(self._spans.items()):
            topic = watermarks.topics.get(partition.topic)
            if topic and topic.id != span.topic_id:  # It was recreated with fewer partitions.
                del self._spans[partition]
        return losses

    def fits(self, watermarks: Watermarks) -> bool:
        """False once an input topic has been recreated or has grown."""
        before, self._watermarks = self._watermarks, watermarks
        return before.topics == watermarks.topics

    @property
    def has_passed_markers(self) -> bool:
        """Retention could take them, and it would look like a gap until an entry says otherwise."""
        return any(not b.records and b.position > b.start for b in self._buffers.values())

    @property
    def is_drained(self) -> bool:
        """Whether all the input that is known of has been cut into batches."""
        return not self._buffered() and not any(map(self._lags, self._partitions))

    def gather(self, wait: float, max_records: int) -> bool:
        """Fetch, and say whether a batch with records can be cut."""
        if self._cut_at is not None:  # A partition is not to blame for a slow commit.
            away, self._cut_at = self._now() - self._cut_at, None
            self._moved_at = {partition: at + away for partition, at in self._moved_at.items()}
        self._meet_corrupt_batches()
        deadline = self._now() + max(wait, GATHER_SECONDS)
        timeout = 0.0 if self._buffered() else wait
        while self._buffered() < max_records or self._is_held_back():
            moved = self._buffers.poll(timeout)
            self._moved_at.update(dict.fromkeys(moved, self._now()))
            self._meet_corrupt_batches()
            timeout = deadline - self._now()
            more_is_coming = any(map(self._is_being_fetched, self._partitions))
            if timeout <= 0 or not (self._buffered() and more_is_coming):
                break
        return self._buffered() > 0 and not self._is_held_back()

    def cut(self, max_records: int) -> Batch:
        """With `max_records` 0, an entry that only moves past markers.

        Raises RegistryUnavailable, with nothing changed, if the next record must wait for a schema.
        """
        written_at = round(self._pipeline.clock.time() * 1000)
        buffers = [self._buffers[partition] for partition in self._partitions]
        counts, readers = self._choose(written_at, max_records)
        spans = {key: span.following() for key, span in self._spans.items()}
        slices, skipped, offsets = [], [], {}
        for partition, buffer, count in zip(self._partitions, buffers, counts, strict=True):
            records, left_out = split_skipped(partition, buffer.take(count), self._skip)
            skipped += [_as_rejection(partition, record) for record in left_out]
            span = spans[partition]
            spans[partition] = span.up_to(buffer.start, len(records), checksum_of(records))
            if buffer.start > span.start or not max_records:
                offsets[partition] = buffer.start
            if records:
                slices.append(Slice(span.holds_labels, partition, records))
                self._moved_at[partition] = self._now()
        entry = Entry(
            fold_version=versions.FOLD_VERSION,
            pipeline=self._pipeline.id,
            shards=self._pipeline.shards,
            number=self._number,
            written_at=written_at,
            topics=by_topic(spans.values()),
            lost=self._lost,
            skipped=[
                str(each)
                for each in self._skip
                if any(each.overlaps(key, span.start, span.end) for key, span in spans.items())
            ],
            schemas=as_journalled(readers),
        )
        for offset_range in entry.skipped:
            log.warning("Skipping %s, as asked.", offset_range)
        self._spans, self._number, self._lost = spans, self._number + 1, []
        self._cut_at = self._now()
        return Batch(entry, slices, skipped, offsets, readers)

    def close(self) -> None:
        self._buffers.close()

    def _choose(self, written_at: int, max_records: int) -> tuple[list[int], Readers]:
        """How many records to take of each partition: no more than their schemas allow."""
        waiting = [self._buffers[partition].records for partition in self._partitions]
        lagging = [self._lags(partition) for partition in self._partitions]
        outage: RegistryUnavailable | None = None
        while True:
            counts = cut(waiting, lagging, written_at, max_records, MAX_BATCH_BYTES)
            if self._schemas is None:
                return counts, {}
            ids: set[str] = set()
            for partition, records, count in zip(self._partitions, waiting, counts, strict=True):
                ids |= schema_ids(split_skipped(partition, records[:count], self._skip)[0])
            max_lookups = 0 if outage else MAX_LOOKUPS_PER_BATCH
            if len(ids) <= MAX_SCHEMAS_PER_BATCH and len(self._schemas.unseen(ids)) <= max_lookups:
                try:
                    return counts, self._schemas.readers(ids)
                except RegistryUnavailable as error:
                    outage = error
                    continue
            max_records = sum(counts) // 2
            if not max_records:
                assert outage is not None, "one record names at most two schemas"
                raise outage

    def _meet_corrupt_batches(self) -> None:
        """All that comes before one is answered first."""
        for buffer in self._buffers.values():
            if batch := buffer.corrupt:
                if any(offsets.covers(batch) for offsets in self._skip):
                    self._buffers.pass_over(batch)
                elif not buffer.records:
                    raise Blocked(batch, OffsetRange(batch.partition, batch.start, batch.end))

    def _buffered(self) -> int:
        return sum(len(buffer.records) for buffer in self._buffers.values())

    def _lags(self, partition: Partition) -> bool:
        buffer = self._buffers[partition]
        is_behind = buffer.position < self._watermarks.ends[partition]
        return is_behind or not buffer.at_end or self._buffers.is_full(buffer)

    def _is_being_fetched(self, partition: Partition) -> bool:
        is_stalled = self._now() - self._moved_at[partition] > STALLED_AFTER_SECONDS
        buffer = self._buffers[partition]
        is_paused = self._buffers.is_full(buffer) or buffer.corrupt is not None
        return self._lags(partition) and not is_stalled and not is_paused

    def _is_held_back(self) -> bool:
        """Some partition's next record may be older than all that is in hand."""
        return any(
            not self._buffers[partition].records and self._is_being_fetched(partition)
            for partition in self._partitions
        )


def _as_rejection(partition: Partition, record: Record) -> Rejection:
    source, reason = f"{partition}/{record.offset}", "an operator left it out with --skip."
    key, value = record.key, record.value or b""
    return Rejection(source, record.offset, "skipped", reason, key, value, record.headers)


def unread_losses(pipeline: Pipeline, watermarks: Watermarks, last: Entry) -> list[str]:
    """What an owner would find gone if it went on from this entry."""
    spans = {span.partition: span for span in last.spans if span.partition in watermarks.first}
    log_ends = pipeline.broker.end_offsets(spans, committed=False)
    losses = (
        _loss_after(span, watermarks.topics[key.topic].id, watermarks.first[key], log_ends[key])
        for key, span in spans.items()
    )
    return list(filter(None, losses))


def _loss_after(known: Span, topic_id: str, first: int, log_end: int) -> str | None:
    partition, position = known.partition, known.end
    if known.topic_id != topic_id:
        return f"{partition} from offset {position} on (the topic was deleted and made again)"
    if position < first:
        return f"{partition} offsets {position} to {first - 1} (deleted, as by retention)"
    if position > log_end:
        return f"{partition} offsets {log_end} to {position - 1} (the broker cut its log back)"
    return None
