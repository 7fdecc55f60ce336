"""Follows the journal without emitting: recovery, a standby, a shadow and a replay are all this."""

import logging
import time
from collections import deque
from collections.abc import Callable, Generator
from contextlib import closing

from snowstream.brokers.interface import BrokerError, Record
from snowstream.errors import SnowstreamError
from snowstream.journal.entry import Entry
from snowstream.journal.gaps import JournalledGap
from snowstream.journal.lookup import Located, locate
from snowstream.journal.pipeline import Pipeline
from snowstream.journal.rereading import Rereader
from snowstream.journal.restoring import replace_by_replay
from snowstream.model.batch import Run
from snowstream.model.model import Model
from snowstream.monitoring.logs import repeating

log = logging.getLogger(__name__)

# One step returns after about this long, so that other shards and signals get their turn.
STEP_SECONDS = 0.1

# A command, unlike the service, does not wait for ever for one entry.
GIVE_UP_SECONDS = 60


class Diverged(SnowstreamError):
    def __init__(self, model: Model, how: str) -> None:
        super().__init__(
            f"Shard {model.bookmark.shard} of the model {model.name} has diverged from the "
            f"journal: {how}. If another replica is sound, empty this one's folder of snapshots "
            f"and start it again. Otherwise {replace_by_replay()}"
        )


class Follower:
    def __init__(
        self,
        pipeline: Pipeline,
        model: Model,
        *,
        allow_gaps: bool = False,
        until: int | None = None,
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        self._model, self._allow_gaps, self._until = model, allow_gaps, until
        self._journal = journal = pipeline.journal(model.bookmark.shard)
        first = pipeline.broker.first_offsets([journal])[journal]
        self._fetched_to = max(first, model.bookmark.journal_offset)
        self._records: deque[Record] = deque()
        self._reader = pipeline.broker.reader()
        self._reader.seek({journal: self._fetched_to})
        self._input = Rereader(pipeline.broker, model.lineage.floors, self._meet_gap, clock)
        self.last_seen: Entry | None = None
        self.has_reached_until = False

    @property
    def position(self) -> int:
        """Every entry below this offset of the journal has been folded."""
        return self._records[0].offset if self._records else self._fetched_to

    def step(self, wait: float) -> bool:
        """Returns whether there was anything to do."""
        if not self._records and (fetched := self._reader.poll(wait).get(self._journal)):
            self._records.extend(fetched.records)
            self._fetched_to = fetched.position
        had_work, deadline = bool(self._records), time.monotonic() + STEP_SECONDS
        while self._records and time.monotonic() < deadline and not self.has_reached_until:
            if self._follow(locate(self._journal, self._records[0])):
                self._records.popleft()
        return had_work

    def close(self) -> None:
        self._reader.close()
        self._input.close()

    def _follow(self, located: Located) -> bool:
        """Returns whether the entry is now behind the model."""
        entry, bookmark = located.entry, self._model.bookmark
        self.last_seen = entry
        if entry.number < bookmark.next_entry:
            known = bookmark.last_entry
            if known and known.number == entry.number and known.encode() != entry.encode():
                raise Diverged(self._model, f"its entry {entry.number} is not the journal's")
            return True
        if entry.number > bookmark.next_entry:
            numbers = f"{bookmark.next_entry} to {entry.number - 1}"
            self._meet_gap(JournalledGap(f"entries {numbers} of {self._journal}"))
            bookmark.next_entry, bookmark.records_taken = entry.number, 0
        runs = self._input.read(entry, STEP_SECONDS / 2)
        return runs is not None and self._fold(located, runs)

    def _fold(self, located: Located, runs: list[Run]) -> bool:
        model, entry = self._model, located.entry
        model.is_ahead = True
        stop = model.fold.apply(runs, entry.clock, None, model.bookmark.records_taken, self._until)
        if stop is not None:
            model.bookmark.records_taken, model.is_ahead = stop, False
            self.has_reached_until = True
            return False
        server = entry.served_by
        if server and server.fingerprint == model.fingerprint:
            counts = model.as_server().counts
            if counts != server.counts:
                how = f"after entry {entry.number} it counts {counts}, not {server.counts}"
                raise Diverged(model, how)
        model.pass_entry(entry, located.offset)
        return True

    def _meet_gap(self, gap: JournalledGap) -> None:
        if not self._allow_gaps:
            raise gap
        log.warning("%s Going on with what is left.", gap, extra=repeating("gap"))
        self._model.lineage.gaps += 1
        self._model.renew_fingerprint()


def follow_to(
    pipeline: Pipeline,
    model: Model,
    last: Located,
    *,
    allow_gaps: bool = False,
    until: int | None = None,
) -> Generator[float, None, None]:
    """Fold at least up to this entry, or up to `until`. Yields the share that is done."""
    began, position, moved_at = model.bookmark.next_entry, -1, time.monotonic()
    with closing(Follower(pipeline, model, allow_gaps=allow_gaps, until=until)) as follower:
        while follower.position <= last.offset and not follower.has_reached_until:
            follower.step(STEP_SECONDS)
            if follower.position > position:
                position, moved_at = follower.position, time.monotonic()
            elif time.monotonic() - moved_at > GIVE_UP_SECONDS:
                raise BrokerError(f"Entry {model.bookmark.next_entry} cannot be read for now.")
            yield min(
                1, (model.bookmark.next_entry - began) / max(1, last.entry.number + 1 - began)
            )
