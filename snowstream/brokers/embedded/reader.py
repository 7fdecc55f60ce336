"""Reading the embedded broker's partitions."""

import time
from collections.abc import Collection, Mapping
from sqlite3 import Connection

from snowstream.brokers.embedded import log
from snowstream.brokers.embedded.database import Database
from snowstream.brokers.interface import Fetched, OffsetGone, Partition, Record

# What one poll returns, shared among its partitions. Each may go over by one batch.
MAX_POLL_BYTES = 4 << 20

# SQLite cannot wake another process, so a reader polls the file, and less often the longer
# nothing has changed.
MIN_POLL_INTERVAL = 0.002
MAX_POLL_INTERVAL = 0.05


class EmbeddedReader:
    """A `Reader` on the embedded broker."""

    def __init__(self, database: Database, *, headers: bool) -> None:
        self._database = database
        self._with_headers = headers
        self._positions: dict[Partition, int] = {}
        self._at_end: set[Partition] = set()
        self._paused: frozenset[Partition] = frozenset()
        self._changed_at = time.monotonic()

    def seek(self, positions: Mapping[Partition, int]) -> None:
        self._positions.update(positions)
        self._at_end.difference_update(positions)

    def pause(self, partitions: Collection[Partition]) -> None:
        self._paused = frozenset(partitions)

    def poll(self, timeout: float) -> dict[Partition, Fetched]:
        give_up_at = time.monotonic() + timeout
        while (
            not (changes := self._fetch_changes()) and (left := give_up_at - time.monotonic()) > 0
        ):
            quiet_for = time.monotonic() - self._changed_at
            time.sleep(min(MIN_POLL_INTERVAL + quiet_for / 10, MAX_POLL_INTERVAL, left))
        for partition, fetched in changes.items():
            self._changed_at = time.monotonic()
            self._positions[partition] = fetched.position
            (self._at_end.add if fetched.at_end else self._at_end.discard)(partition)
        return changes

    def close(self) -> None:
        self._positions.clear()

    def _fetch_changes(self) -> dict[Partition, Fetched]:
        with self._database.reading() as sql:
            ends = {p: self._end_of(sql, p) for p in self._positions if p not in self._paused}
            due = [p for p in ends if ends[p] > self._positions[p] or p not in self._at_end]
            return {p: self._fetch(sql, p, ends[p], MAX_POLL_BYTES // len(due)) for p in due}

    def _end_of(self, sql: Connection, partition: Partition) -> int:
        watermarks, position = log.find_watermarks(sql, partition), self._positions[partition]
        if watermarks is None:
            raise OffsetGone(f"The partition {partition} does not exist.")
        if not watermarks.first <= position <= watermarks.end:
            raise OffsetGone(f"The partition {partition} has no offset {position}.")
        return watermarks.end

    def _fetch(self, sql: Connection, partition: Partition, end: int, room: int) -> Fetched:
        position = self._positions[partition]
        records: list[Record] = []
        for first_offset, packed in log.read(sql, partition, position):
            if room <= 0:
                return Fetched(records, first_offset, at_end=False)
            batch = log.unpack(first_offset, packed, with_headers=self._with_headers)
            records += batch[max(0, position - first_offset) :]
            room -= len(packed)
        return Fetched(records, end, at_end=True)
