"""A model's progress along the journal: its last entry, and the counts that entries hold of it."""

from functools import lru_cache

from snowstream.config.schema import MAX_SHARDS
from snowstream.journal.entry import Entry, Server
from snowstream.model.header import JournalPosition
from snowstream.model.model import Model


def entry_before(position: JournalPosition) -> Entry | None:
    """The last entry that was folded."""
    return _decoded(position.last_entry) if position.last_entry else None


@lru_cache(MAX_SHARDS)
def _decoded(text: str) -> Entry:
    return Entry.decode(text.encode(), "A snapshot's last entry")


def pass_entry(model: Model, entry: Entry, journal_offset: int) -> None:
    """Call it once the entry is both folded and committed."""
    position = model.position
    assert entry.number >= position.next_entry, "an entry is folded once"
    position.last_entry, position.journal_offset = entry.encode().decode(), journal_offset
    position.next_entry, position.records_taken = entry.number + 1, 0
    model.is_ahead = False


def as_server(model: Model) -> Server:
    """A follower of the same model must arrive at exactly these numbers."""
    return Server(
        model=model.name,
        fingerprint=model.fingerprint,
        upgrades=model.upgrades,
        counts=model.fold.counts(),
    )
