"""Reads again exactly the records that a journal entry names."""

from collections.abc import Callable

from snowstream.brokers.interface import Broker, OffsetGone, Record
from snowstream.brokers.records import checksum_of
from snowstream.journal.buffers import Buffers
from snowstream.journal.entry import Entry, Span
from snowstream.journal.gaps import JournalledGap
from snowstream.model.batch import Run

# After this long without a record, ask the broker whether the input is still there.
RECHECK_AFTER_SECONDS = 5.0


def floor_key(span: Span) -> str:
    return f"{span.topic_id}/{span.partition.number}"


class Rereader:
    def __init__(
        self,
        broker: Broker,
        floors: dict[str, int],
        on_gap: Callable[[JournalledGap], None],
        clock: Callable[[], float],
    ) -> None:
        """If `on_gap` returns, reading goes on with what is left."""
        self._broker, self._floors, self._on_gap, self._clock = broker, floors, on_gap, clock
        self._buffers = Buffers(broker)
        self._moved_at = clock()

    def read(self, entry: Entry, wait: float) -> list[Run] | None:
        """None until all the records are in hand: call it again."""
        spans = [span for span in entry.spans if span.records and span.end > self._start(span)]
        try:
            readable = [span for span in spans if self._aim_at(span)]
            if needed := [span.partition for span in readable if not self._has_all(span)]:
                if any(moved in needed for moved in self._buffers.poll(wait, needed)):
                    self._moved_at = self._clock()
                if self._clock() - self._moved_at > RECHECK_AFTER_SECONDS:
                    self._start_afresh()
                    return None
                if not all(map(self._has_all, readable)):
                    return None
        except OffsetGone:
            self._start_afresh()
            return None
        self._moved_at = self._clock()
        runs = []
        for span in spans:
            records = self._take(span) if span in readable else []
            self._verify(entry, span, records, is_readable=span in readable)
            if records:
                runs.append(Run(span.holds_labels, span.partition, records))
        return runs

    def close(self) -> None:
        self._buffers.close()

    def _start(self, span: Span) -> int:
        return max(span.start, self._floors.get(floor_key(span), 0))

    def _start_afresh(self) -> None:
        self._buffers.close()
        self._buffers, self._moved_at = Buffers(self._broker), self._clock()

    def _aim_at(self, span: Span) -> bool:
        """Make the buffer begin where the span does, or at what is left of it, if anything is."""
        partition, start = span.partition, self._start(span)
        buffer = self._buffers.get(partition)
        if buffer and buffer.topic_id == span.topic_id and start <= buffer.position:
            return True
        topic = self._broker.topics([partition.topic]).get(partition.topic)
        if topic is None or topic.id != span.topic_id:
            return False
        if self._broker.end_offsets([partition], committed=False)[partition] < span.end:
            return False
        first = self._broker.first_offsets([partition])[partition]
        self._buffers.seek(partition, span.topic_id, max(start, first))
        self._moved_at = self._clock()
        return True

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
