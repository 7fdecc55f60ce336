"""Reads again exactly the records that a journal entry names."""

from collections.abc import Callable

from snowstream.brokers.interface import OffsetGone, Record
from snowstream.journal.buffers import Buffers
from snowstream.journal.checksum import checksum_of
from snowstream.journal.entry import NO_TOPIC_ID, Entry, Slice, Span
from snowstream.journal.gaps import JournalledGap
from snowstream.journal.pipeline import Pipeline
from snowstream.journal.skipping import OffsetRange, split_skipped
from snowstream.model.header import Lineage

# After this long without a record, ask the broker whether the input is still there.
RECHECK_AFTER_SECONDS = 5.0


def floor_key(span: Span) -> str:
    topic = span.partition.topic if span.topic_id == NO_TOPIC_ID else span.topic_id
    return f"{topic}/{span.partition.number}"


class Rereader:
    """Fetches each entry's records in turn, and checks them against its counts and checksums."""

    def __init__(
        self, pipeline: Pipeline, lineage: Lineage, on_gap: Callable[[JournalledGap], None]
    ) -> None:
        """If `on_gap` returns, reading goes on with what is left."""
        self._broker, self._now, self._on_gap = pipeline.broker, pipeline.clock.monotonic, on_gap
        self._topics = pipeline.topics
        self._floors, self._skip = lineage.floors, list(map(OffsetRange.parse, lineage.skipped))
        self._buffers, self._has_headers = Buffers(self._broker), False
        self._moved_at = self._now()

    def read(self, entry: Entry, wait: float) -> list[Slice] | None:
        """None until all the records are in hand: call it again."""
        if entry.schemas and not self._has_headers:  # A header may name a record's schema.
            self._has_headers = True
            self._start_afresh()
        spans = [span for span in entry.spans if span.records and span.end > self._start(span)]
        skipped = list(map(OffsetRange.parse, entry.skipped))
        try:
            readable = [span for span in spans if self._aim_at(span)]
            for span in readable:
                self._meet_corrupt_batch(entry, span, skipped)
            if needed := [span.partition for span in readable if not self._has_all(span)]:
                if any(moved in needed for moved in self._buffers.poll(wait, needed)):
                    self._moved_at = self._now()
                if self._now() - self._moved_at > RECHECK_AFTER_SECONDS:
                    self._start_afresh()
                    return None
                if not all(map(self._has_all, readable)):
                    return None
        except OffsetGone:
            self._start_afresh()
            return None
        self._moved_at = self._now()
        slices = []
        for span in spans:
            records = self._take(span) if span in readable else []
            records, _ = split_skipped(span.partition, records, skipped)
            self._verify(entry, span, records, is_readable=span in readable)
            if records := split_skipped(span.partition, records, self._skip)[0]:
                slices.append(Slice(span.holds_labels, span.partition, records))
        return slices

    def close(self) -> None:
        self._buffers.close()

    def _start(self, span: Span) -> int:
        return max(span.start, self._floors.get(floor_key(span), 0))

    def _start_afresh(self) -> None:
        self._buffers.close()
        self._buffers = Buffers(self._broker, headers=self._has_headers)
        self._moved_at = self._now()

    def _aim_at(self, span: Span) -> bool:
        """Make the buffer begin where the span does, or at what is left of it, if anything is."""
        partition, start = span.partition, self._start(span)
        buffer = self._buffers.get(partition)
        if buffer and buffer.topic_id == span.topic_id and start <= buffer.position:
            return True
        topic = self._topics([partition.topic]).get(partition.topic)
        if topic is None or topic.id != span.topic_id:
            return False
        if self._broker.end_offsets([partition], committed=False)[partition] < span.end:
            return False
        first = self._broker.first_offsets([partition])[partition]
        self._buffers.seek(partition, span.topic_id, max(start, first))
        self._moved_at = self._now()
        return True

    def _meet_corrupt_batch(self, entry: Entry, span: Span, skipped: list[OffsetRange]) -> None:
        batch = self._buffers[span.partition].corrupt
        if batch is None or self._has_all(span):
            return
        if batch.end > self._start(span) and not any(each.covers(batch) for each in skipped):
            place = f"{span.partition} offsets {batch.start} to {batch.end - 1}"
            self._on_gap(JournalledGap(f"{place}, of entry {entry.number} (a corrupt batch)"))
        self._buffers.pass_over(batch)

    def _has_all(self, span: Span) -> bool:
        return self._buffers[span.partition].position >= span.end

    def _take(self, span: Span) -> list[Record]:
        buffer = self._buffers[span.partition]
        if skipped := buffer.count_below(self._start(span)):
            buffer.take(skipped)
        return buffer.take(buffer.count_below(span.end))

    def _verify(self, entry: Entry, span: Span, records: list[Record], is_readable: bool) -> None:
        if not is_readable:
            cause = "the topic was deleted, made again or cut back"
        elif self._start(span) > span.start:
            return  # The model starts inside this span, and the entry describes only the whole.
        elif len(records) != span.records:
            missing = span.records - len(records)
            cause = f"retention or compaction took {missing} of {span.records} records"
        elif checksum_of(records) != span.checksum:
            cause = "the records there are not those that were read"
        else:
            return
        place = f"{span.partition} offsets {span.start} to {span.end - 1}"
        self._on_gap(JournalledGap(f"{place}, of entry {entry.number} ({cause})"))
