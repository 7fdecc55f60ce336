"""Look-ups in one shard's journal."""

from bisect import bisect_left
from collections.abc import Callable
from contextlib import closing
from typing import NamedTuple

from snowstream.brokers.interface import Broker, Partition, Record
from snowstream.journal.entry import Entry
from snowstream.journal.scanning import scan_with


class Located(NamedTuple):
    """An entry, and its offset in the journal."""

    offset: int
    entry: Entry


def locate(journal: Partition, record: Record) -> Located:
    return Located(record.offset, Entry.decode(record.value, f"{journal}/{record.offset}"))


def last_entry(broker: Broker, journal: Partition) -> Located | None:
    first, end = broker.first_offsets([journal])[journal], broker.end_offsets([journal])[journal]
    reach = 16  # Markers and aborted entries take up offsets too.
    with closing(broker.reader()) as reader:
        while end > first:
            start = max(first, end - reach)
            if records := list(scan_with(reader, journal, start, end)):
                return locate(journal, records[-1])
            end, reach = start, reach * 8
    return None


def last_entry_before_change(
    broker: Broker, journal: Partition, last: Located, key: Callable[[Entry], object]
) -> Located | None:
    """An entry whose key differs from the last's, and that one with the last's key follows.

    It gallops back and then bisects, so it may pass over a short run with another key.
    """
    first = broker.first_offsets([journal])[journal]
    with closing(broker.reader()) as reader:

        def entry_from(offset: int) -> Located:
            return locate(journal, next(scan_with(reader, journal, offset, last.offset + 1)))

        def is_same(offset: int) -> bool:
            return key(entry_from(offset).entry) == key(last.entry)

        reach = 1
        while is_same(start := max(first, last.offset - reach)):
            if start == first:
                return None
            reach *= 2
        return entry_from(start + bisect_left(range(start, last.offset), True, key=is_same) - 1)


def first_entry_where(
    broker: Broker, journal: Partition, last: Located, holds: Callable[[Entry], bool]
) -> Located:
    """A binary search: `holds` must stay true from some entry on. If it never is, the last."""
    offsets = range(broker.first_offsets([journal])[journal], last.offset)
    with closing(broker.reader()) as reader:

        def entry_from(offset: int) -> Located:
            return locate(journal, next(scan_with(reader, journal, offset, last.offset + 1)))

        index = bisect_left(offsets, True, key=lambda offset: holds(entry_from(offset).entry))
        return entry_from(offsets.start + index)
