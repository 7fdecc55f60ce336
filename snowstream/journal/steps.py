"""A step: an entry that is stored as what has changed since the entry before it."""

import re
from contextlib import suppress
from typing import NamedTuple

from pydantic import BaseModel, ValidationError

from snowstream.journal.entry import ENTRY_VERSION, Entry, by_topic

# A step is read from the last whole entry on, and is lost with it. So one is never far back.
WHOLE_EVERY_ENTRIES = 256
WHOLE_EVERY_MILLISECONDS = 60_000

_PREFIX = re.compile(rb'\{"version":\d+,"step":')


class Move(NamedTuple):
    """A span that is not empty."""

    place: int
    """In the entry's spans."""
    offsets: int
    records: int
    checksum: int


class Step(NamedTuple):
    """All that this leaves out is as in the entry before, or empty."""

    number: int
    milliseconds: int
    moves: list[Move]
    counts: list[int | float]
    """What each whole number has gained, and each other number as it is."""
    lessons: list[int]
    """What each shard's count has gained."""

    def after(self, previous: Entry) -> Entry:
        spans = [span.following() for span in previous.spans]
        for place, offsets, records, checksum in self.moves:
            span = spans[place]
            spans[place] = span.up_to(span.start + offsets, records, checksum)
        if server := previous.served_by:
            counts = {
                key: old + change if isinstance(change, int) else change
                for (key, old), change in zip(server.counts.items(), self.counts, strict=False)
            }
            server = server.model_copy(update={"counts": counts})
        return Entry(
            version=previous.version,
            fold_version=previous.fold_version,
            pipeline=previous.pipeline,
            shards=previous.shards,
            number=self.number,
            written_at=previous.written_at + self.milliseconds,
            topics=by_topic(spans),
            schemas=previous.schemas if any(move.records for move in self.moves) else {},
            lessons=[old + gain for old, gain in zip(previous.lessons, self.lessons, strict=False)],
            served_by=server,
        )


class _Stored(BaseModel):
    version: int = ENTRY_VERSION
    step: Step


def as_stored(entry: Entry, previous: Entry | None) -> bytes:
    """A step where that says all, and no whole entry is due."""
    whole = entry.encode()
    if previous is None or _is_due_whole(entry, previous):
        return whole
    step = _step_between(previous, entry)
    is_exact = step.after(previous).encode() == whole
    return _Stored(step=step).model_dump_json().encode() if is_exact else whole


def decode_stored(value: bytes | None, place: str) -> Entry | Step:
    """A step that is damaged or too new is refused as an entry would be."""
    if value and _PREFIX.match(value):
        with suppress(ValidationError):
            stored = _Stored.model_validate_json(value)
            if stored.version <= ENTRY_VERSION:
                return stored.step
    return Entry.decode(value, place)


def _is_due_whole(entry: Entry, previous: Entry) -> bool:
    periods = {each.written_at // WHOLE_EVERY_MILLISECONDS for each in (entry, previous)}
    is_alike = len(entry.spans) == len(previous.spans)
    return entry.number % WHOLE_EVERY_ENTRIES == 0 or len(periods) > 1 or not is_alike


def _step_between(previous: Entry, entry: Entry) -> Step:
    before, counts = (each.served_by.counts if each.served_by else {} for each in (previous, entry))
    return Step(
        entry.number,
        entry.written_at - previous.written_at,
        [
            Move(place, span.end - span.start, span.records, span.checksum)
            for place, span in enumerate(entry.spans)
            if span.end > span.start
        ],
        [n - before.get(key, 0) if isinstance(n, int) else n for key, n in counts.items()],
        [new - old for old, new in zip(previous.lessons, entry.lessons, strict=False)],
    )
