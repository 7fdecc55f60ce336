"""Look-ups in one shard's journal."""

from bisect import bisect_left
from collections.abc import Callable
from contextlib import closing
from functools import partial
from itertools import chain
from typing import NamedTuple

from snowstream.brokers.interface import Broker, BrokerError, Partition, Reader, Record
from snowstream.journal.entry import Entry
from snowstream.journal.scanning import scan_back, scan_with
from snowstream.journal.steps import Step, decode_stored


class Located(NamedTuple):
    """An entry, and its offset in the journal."""

    offset: int
    entry: Entry


def locate(broker: Broker, reader: Reader, journal: Partition, record: Record) -> Located | None:
    """For a step it moves `reader` back to a whole entry, and gives None if that is gone."""
    steps: list[Step] = []
    for each in chain([record], scan_back(broker, reader, journal, record.offset)):
        stored = decode_stored(each.value, f"{journal}/{each.offset}")
        if isinstance(stored, Entry):
            for step in reversed(steps):
                stored = step.after(stored)
            return Located(record.offset, stored)
        steps.append(stored)
    return None


def last_entry(broker: Broker, journal: Partition) -> Located | None:
    with closing(broker.reader()) as reader:
        end = broker.end_offsets([journal])[journal]
        record = next(scan_back(broker, reader, journal, end), None)
        return record and locate(broker, reader, journal, record)


def last_entry_before_change(
    broker: Broker, journal: Partition, last: Located, key: Callable[[Entry], object]
) -> Located | None:
    """An entry whose key differs from the last's, and that one with the last's key follows.

    It gallops back and then bisects, so it may pass over a short run with another key.
    """
    with closing(broker.reader()) as reader:
        first = _first_whole_offset(broker, reader, journal, last)
        entry_from = partial(_entry_from, broker, reader, journal, last)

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
    with closing(broker.reader()) as reader:
        offsets = range(_first_whole_offset(broker, reader, journal, last), last.offset)
        entry_from = partial(_entry_from, broker, reader, journal, last)
        index = bisect_left(offsets, True, key=lambda offset: holds(entry_from(offset).entry))
        return entry_from(offsets.start + index)


def _first_whole_offset(broker: Broker, reader: Reader, journal: Partition, last: Located) -> int:
    first = broker.first_offsets([journal])[journal]
    for record in scan_with(reader, journal, first, last.offset):
        if isinstance(decode_stored(record.value, f"{journal}/{record.offset}"), Entry):
            return record.offset
    return last.offset


def _entry_from(
    broker: Broker, reader: Reader, journal: Partition, last: Located, offset: int
) -> Located:
    record = next(scan_with(reader, journal, offset, last.offset + 1))
    if located := locate(broker, reader, journal, record):
        return located
    raise BrokerError(f"The oldest entries of {journal} have just been deleted. Try again.")
