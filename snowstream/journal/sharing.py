"""One shard's part in the sharing of lessons: which an entry takes, and which it teaches."""

import logging
from collections.abc import Callable
from typing import NamedTuple

from snowstream.journal.buffers import MAX_BATCH_RECORDS
from snowstream.journal.entry import Entry
from snowstream.journal.exchange import RECHECK_SECONDS, Exchange, Inbox, Sender
from snowstream.journal.gaps import JournalledGap
from snowstream.journal.lessons import LessonBatch, key_of, taken_by
from snowstream.journal.pipeline import Pipeline
from snowstream.model.answers import Lesson
from snowstream.model.header import LessonPosition
from snowstream.model.model import Model

log = logging.getLogger(__name__)

# An owner takes the lessons that wait this often. A shadow that catches up must wait for the other
# shards at each taking, so more often would slow it down.
TAKE_SECONDS = 0.5

# It takes them sooner if they are this share of all that the model has learned, or this many: in a
# backlog at once, and otherwise after this long.
URGENT_SECONDS = 0.2
URGENT_SHARE = 0.01
URGENT_LESSONS = 1_000

# Unless a batch is awaited or there is a backlog, the topic is polled this often.
POLL_SECONDS = 0.25

# A batch's input is at most this share of what its shard has had so far. So the shards of a young
# model go through a backlog side by side, and none answers long before it has heard from the rest.
BATCH_SHARE = 0.08
MIN_BATCH_LABELS = 32


def shared_batch_limit(records_so_far: int, labels_so_far: int) -> int:
    """
    >>> shared_batch_limit(0, 0), shared_batch_limit(999, 99), shared_batch_limit(9_000, 9_000)
    (32, 320, 720)
    """
    records_per_label = max(1, (records_so_far + 1) / (labels_so_far + 1))
    return int(max(MIN_BATCH_LABELS * records_per_label, BATCH_SHARE * records_so_far))


class Awaited(NamedTuple):
    """A batch that an entry takes, and that has not come yet."""

    shard: int
    number: int


class Sharing:
    """Gives a model the other shards' lessons for each entry, and passes its own on."""

    def __init__(self, pipeline: Pipeline, exchange: Exchange, model: Model) -> None:
        self._model, self._exchange, self._now = model, exchange, pipeline.clock.monotonic
        self._shard, self.key = model.position.shard, key_of(model)
        self._topic, position = pipeline.config.topic_names.lessons, model.position.lessons
        offsets = position.offsets or [0] * pipeline.shards
        self._senders = {
            shard: Sender(taken, offsets[shard])
            for shard, taken in enumerate(taken_by(model))
            if shard != self._shard
        }
        self._inbox = Inbox(pipeline, exchange, self.key, position.topic_id, self._senders)
        self._polled_at = self._taken_at = self._awaited_since = float("-inf")
        self._has_backlog = False
        self.awaited: Awaited | None = None

    @property
    def waiting(self) -> int:
        """How many lessons have come, and are not yet learned."""
        return sum(sender.lessons for sender in self._senders.values())

    @property
    def has_batches(self) -> bool:
        return any(sender.batches for sender in self._senders.values())

    def poll(self, wait: float = 0, *, has_backlog: bool = False) -> None:
        """It waits only for a batch that is awaited."""
        awaited, self._has_backlog = self.awaited, has_backlog
        if awaited and awaited.number not in self._senders[awaited.shard].batches:
            self._inbox.poll(wait, awaited.shard)
        elif has_backlog or self._now() - self._polled_at >= POLL_SECONDS:
            self._inbox.poll(0)
            self._polled_at = self._now()

    def has_taken_all(self) -> bool:
        """It asks the broker."""
        return not self.has_batches and self._inbox.has_read_all()

    def is_due(self) -> bool:
        """Whether an owner should take lessons in its next entry."""
        if not self.has_batches:
            return False
        learned = sum(network.learned for network in self._model.fold.networks)
        is_urgent = self.waiting > min(URGENT_SHARE * learned, URGENT_LESSONS)
        waited = self._now() - self._taken_at
        if is_urgent and (self._has_backlog or waited >= URGENT_SECONDS):
            return True
        return waited >= TAKE_SECONDS

    def choose(self, entry: Entry) -> None:
        """For an owner: writes into its next entry which batches come before the input."""
        entry.lessons = ends = taken_by(self._model)
        ends[self._shard] += entry.records > 0
        if not self.is_due():
            return
        self._taken_at, room = self._now(), MAX_BATCH_RECORDS
        for shard, sender in self._senders.items():
            if sender.taken not in sender.batches and sender.taken < sender.newest:
                ends[shard] = entry.lessons_lost[shard] = min([sender.newest, *sender.batches])
                log.warning(
                    "Shard %d goes on without %s, which are gone. Only their own shard has "
                    "learned them.",
                    *(self._shard, self._place(shard, sender.taken, ends[shard] - 1)),
                )
        while room > 0:
            next_ones = (each.batches.get(ends[shard]) for shard, each in self._senders.items())
            oldest = min(filter(None, next_ones), key=lambda batch: batch.times[1], default=None)
            if oldest is None:
                break
            ends[oldest.shard] += 1
            room -= oldest.size

    def can_take(self, entry: Entry) -> bool:
        """Whether each of the entry's batches has come, or never will. If not, one is `awaited`."""
        before, self.awaited = self.awaited, None
        for shard, sender in self._senders.items():
            for number in self._numbers(entry, shard):
                if number in sender.batches or number < sender.newest:
                    continue
                has_waited = (
                    before is not None
                    and before.shard == shard
                    and (self._now() - self._awaited_since > RECHECK_SECONDS)
                )
                if not (has_waited and sender.has_lost_records and sender.at_end):
                    self.awaited = Awaited(shard, number)
                    if before != self.awaited:
                        self._awaited_since = self._now()
                    return False
                sender.newest = entry.lessons[shard]
        return True

    def lessons_for(
        self, entry: Entry, on_gap: Callable[[JournalledGap], None] | None = None
    ) -> list[Lesson]:
        """Those of the batches that are there. Only a follower can meet a gap."""
        lessons: list[Lesson] = []
        for shard, sender in self._senders.items():
            numbers = self._numbers(entry, shard)
            if gone := [number for number in numbers if number not in sender.batches]:
                assert on_gap, "an owner names only batches that it has"
                place = self._place(shard, gone[0], gone[-1])
                on_gap(JournalledGap(f"{place}, of entry {entry.number}"))
            for batch in filter(None, map(sender.batches.get, numbers)):
                lessons += batch.lessons()
        return lessons

    def batch_of(self, entry: Entry, taught: list[Lesson] | None) -> LessonBatch | None:
        """What the entry has taught, if it has any input."""
        if not entry.records:
            return None
        return LessonBatch.of(self._model, entry.lessons[self._shard] - 1, taught or [])

    def pass_entry(self, entry: Entry, taught: LessonBatch | None, *, is_stored: bool) -> None:
        """Call it once the entry is both folded and committed."""
        position, senders = self._model.position, self._senders
        times, taken, offsets = position.lessons.times, entry.lessons.copy(), [0] * position.shards
        for shard, sender in senders.items():
            for batch in filter(None, map(sender.batches.get, self._numbers(entry, shard))):
                if batch.size:
                    first, latest = times or batch.times
                    times = min(first, batch.times[0]), max(latest, batch.times[1])
            sender.drop_before(entry.lessons[shard])
            taken[shard], offsets[shard] = sender.taken, sender.offset
        position.lessons = LessonPosition(
            taken=taken, topic_id=self._inbox.topic_id, offsets=offsets, times=times
        )
        if taught:
            self._exchange.pass_on(self.key, taught, is_stored=is_stored)

    def close(self) -> None:
        self._inbox.close()

    def _numbers(self, entry: Entry, shard: int) -> range:
        start = max(self._senders[shard].taken, entry.lessons_lost.get(shard, 0))
        return range(start, entry.lessons[shard])

    def _place(self, shard: int, first: int, last: int) -> str:
        return f"the batches {first} to {last} of {self._topic}/{shard}"
