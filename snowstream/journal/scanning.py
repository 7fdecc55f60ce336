"""Reads a stretch of one partition, for the topics that are not followed all the time."""

import time
from collections.abc import Iterator
from contextlib import closing

from snowstream.brokers.interface import Broker, BrokerError, Partition, Reader, Record

# Long enough for a broker to elect a leader.
GIVE_UP_AFTER_SECONDS = 15


def scan(broker: Broker, partition: Partition, start: int, end: int) -> Iterator[Record]:
    if start < end:
        with closing(broker.reader()) as reader:
            yield from scan_with(reader, partition, start, end)


def scan_to_end(
    broker: Broker, partition: Partition, start: int, *, committed: bool = True
) -> Iterator[Record]:
    """For a compacted topic: what goes while it is read is replaced beyond the end first seen."""
    while (end := broker.end_offsets([partition], committed=committed)[partition]) > start:
        first = broker.first_offsets([partition])[partition]
        yield from scan(broker, partition, max(first, start), end)
        start = end


def scan_back(broker: Broker, reader: Reader, partition: Partition, end: int) -> Iterator[Record]:
    """The records before `end`, the newest first."""
    first, reach = broker.first_offsets([partition])[partition], 16
    while end > first:
        start = max(first, end - reach)
        yield from reversed(list(scan_with(reader, partition, start, end)))
        end, reach = start, reach * 8


def scan_with(reader: Reader, partition: Partition, start: int, end: int) -> Iterator[Record]:
    reader.seek({partition: start})
    position, progressed_at = start, time.monotonic()
    while position < end:
        fetched = reader.poll(0.5).get(partition)
        if fetched and fetched.position > position:
            yield from (record for record in fetched.records if record.offset < end)
            position, progressed_at = fetched.position, time.monotonic()
        elif time.monotonic() - progressed_at > GIVE_UP_AFTER_SECONDS:
            raise BrokerError(f"Reading {partition} has stalled at offset {position}.")
