"""Follows the journal without emitting: recovery, a standby, a shadow and a replay are all this."""

import logging
from collections import deque

from snowstream.brokers.interface import Record
from snowstream.errors import SnowstreamError
from snowstream.formats import check_version
from snowstream.journal.entry import Entry, Slice
from snowstream.journal.exchange import Exchange
from snowstream.journal.folding import fold_entry
from snowstream.journal.gaps import JournalledGap, replace_by_replay
from snowstream.journal.lookup import Located, locate
from snowstream.journal.merge import EntryFeed, reaches
from snowstream.journal.pipeline import Pipeline
from snowstream.journal.progress import as_server, entry_before, pass_entry
from snowstream.journal.rereading import Rereader
from snowstream.journal.schemas import RecordedSchemas, decoder_for
from snowstream.journal.sharing import Awaited, Sharing
from snowstream.journal.steps import decode_stored
from snowstream.model import versions
from snowstream.model.answers import FoldFailed
from snowstream.model.model import Model
from snowstream.monitoring.logs import repeating

log = logging.getLogger(__name__)

# One step returns after about this long, so that other shards and signals get their turn.
STEP_SECONDS = 0.1


class Diverged(SnowstreamError):
    """A replica's model is not what the journal says that it must be."""

    def __init__(self, model: Model, how: str) -> None:
        super().__init__(
            f"Shard {model.position.shard} of the model {model.name} has diverged from the "
            f"journal: {how}. If another replica is sound, empty this one's folder of snapshots "
            f"and start it again. Otherwise {replace_by_replay()}"
        )


class Follower:
    """Folds a shard's entries into a model, from its position on."""

    def __init__(
        self,
        pipeline: Pipeline,
        exchange: Exchange,
        model: Model,
        *,
        allow_gaps: bool = False,
        until: int | None = None,
    ) -> None:
        self._model, self._allow_gaps, self._until = model, allow_gaps, until
        self._now, self._folder = pipeline.clock.monotonic, pipeline.folder(model.name).path
        self._journal = journal = pipeline.journal(model.position.shard)
        first = pipeline.broker.first_offsets([journal])[journal]
        self._fetched_to = max(first, model.position.journal_offset)
        self._records: deque[Record] = deque()
        self._broker, self._reader = pipeline.broker, pipeline.broker.reader()
        self._reader.seek({journal: self._fetched_to})
        self._input = Rereader(pipeline, model.lineage, self._meet_gap)
        self._schemas = RecordedSchemas(pipeline.config, pipeline.broker)
        self._sharing = Sharing(pipeline, exchange, model) if pipeline.shards > 1 else None
        self._seen: Located | None = None
        self.has_reached_until = False

    @property
    def last_seen(self) -> Entry | None:
        return self._seen.entry if self._seen else None

    @property
    def position(self) -> int:
        """Every entry below this offset of the journal has been folded."""
        return self._records[0].offset if self._records else self._fetched_to

    @property
    def awaited(self) -> Awaited | None:
        """The lessons without which the next entry cannot be folded."""
        return self._sharing.awaited if self._sharing else None

    def step(self, wait: float) -> bool:
        """Returns whether there was anything to do."""
        if not self._records and (fetched := self._reader.poll(wait).get(self._journal)):
            self._records.extend(fetched.records)
            self._fetched_to = fetched.position
        if self._sharing and self._records and self.last_seen and self.last_seen.lessons:
            self._sharing.poll(wait)
        before, deadline = (self.position, self.awaited), self._now() + STEP_SECONDS
        had_work = bool(self._records)
        while self._records and self._now() < deadline and not self.has_reached_until:
            located = self._locate(self._records[0])
            if located is None or self._follow(located):
                self._records.popleft()
            elif self.awaited:
                return (self.position, self.awaited) != before
        return had_work

    def check_namesake(self) -> None:
        """Call it at the journal's end. An earlier entry may be of a deleted model of that name."""
        model, entry = self._model, entry_before(self._model.position)
        server = entry and entry.served_by
        if server and server.model == model.name and server.fingerprint != model.fingerprint:
            raise Diverged(model, "another model of that name has served")

    def close(self) -> None:
        self._reader.close()
        self._input.close()
        if self._sharing:
            self._sharing.close()

    def _locate(self, record: Record) -> Located | None:
        """None for a step that cannot be read, and that the model is now past."""
        if self._seen and self._seen.offset == record.offset:
            return self._seen
        position, place = self._model.position, f"{self._journal}/{record.offset}"
        stored = decode_stored(record.value, place)
        if isinstance(stored, Entry):
            return Located(record.offset, stored)
        for known in (self.last_seen, entry_before(position)):
            if known and known.number == stored.number - 1:
                return Located(record.offset, stored.after(known))
        located = locate(self._broker, self._reader, self._journal, record)
        self._reader.seek({self._journal: self._fetched_to})
        if located is None and stored.number >= position.next_entry:
            self._pass_gap(stored.number + 1)
        return located

    def _pass_gap(self, next_entry: int) -> None:
        position = self._model.position
        numbers = f"{position.next_entry} to {next_entry - 1}"
        self._meet_gap(JournalledGap(f"entries {numbers} of {self._journal}"))
        position.next_entry, position.records_taken = next_entry, 0

    def _follow(self, located: Located) -> bool:
        """Returns whether the entry is now behind the model."""
        entry, position = located.entry, self._model.position
        self._seen = located
        if entry.number < position.next_entry:
            known = entry_before(position)
            if known and known.number == entry.number and known.encode() != entry.encode():
                raise Diverged(self._model, f"its entry {entry.number} is not the journal's")
            return True
        place = f"{self._journal}/{located.offset}"
        check_version(place, "fold version", entry.fold_version, versions.FOLD_VERSION)
        if entry.number > position.next_entry:
            self._pass_gap(entry.number)
        sharing = self._sharing if entry.lessons else None  # Release 0.1.0 shared none.
        if sharing and not sharing.can_take(entry):
            return False
        slices = self._input.read(entry, STEP_SECONDS / 2)
        return slices is not None and self._fold(located, slices, sharing)

    def _fold(self, located: Located, slices: list[Slice], sharing: Sharing | None) -> bool:
        model, entry, fold = self._model, located.entry, self._model.fold
        if sharing and self._until is not None and reaches(slices, entry.written_at, self._until):
            self.has_reached_until = True  # Its lessons are one batch, so it is not split.
            return False
        lessons = sharing.lessons_for(entry, self._meet_gap) if sharing else None
        taken = model.position.records_taken
        decoder = decoder_for(self._schemas.readers_for(entry, self._meet_gap), fold.settings)
        times = fold.partition_times
        feed = EntryFeed(slices, entry.written_at, times, taken, self._until, decoder, lessons)
        model.is_ahead = True
        try:
            fold_entry(model, feed)
        except FoldFailed as failure:
            start = f" --from {self._folder}" if self._folder.is_dir() else ""
            raise SnowstreamError(
                f"{failure} That record is in the journal already. To make a model without it, "
                + replace_by_replay(f"{start} --skip {failure.place}")
            ) from None
        if feed.stopped_at is not None:
            model.position.records_taken, model.is_ahead = feed.stopped_at, False
            self.has_reached_until = True
            return False
        self._compare_counts(entry)
        if sharing:
            server = entry.served_by
            is_stored = server is not None and (
                (server.model, server.fingerprint) == (model.name, model.fingerprint)
            )
            sharing.pass_entry(entry, sharing.batch_of(entry, feed.taught), is_stored=is_stored)
        pass_entry(model, entry, located.offset)
        return True

    def _compare_counts(self, entry: Entry) -> None:
        """Only the same model under the same rules must agree, and on the counts that both keep."""
        theirs, ours = entry.served_by, as_server(self._model)
        if theirs is None or entry.fold_version != versions.FOLD_VERSION:
            return
        is_same = (theirs.fingerprint, theirs.upgrades) == (ours.fingerprint, ours.upgrades)
        if is_same and any(theirs.counts.get(key, n) != n for key, n in ours.counts.items()):
            how = f"after entry {entry.number} it counts {ours.counts}, not {theirs.counts}"
            raise Diverged(self._model, how)

    def _meet_gap(self, gap: JournalledGap) -> None:
        if not self._allow_gaps:
            raise gap
        log.warning("%s Going on with what is left.", gap, extra=repeating("gap"))
        self._model.lineage.gaps += 1
        self._model.renew_fingerprint()
