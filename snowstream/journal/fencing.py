"""Fence, then read: the only safe way to become the writer of a shard's journal."""

from typing import NamedTuple

from snowstream.brokers.interface import Writer
from snowstream.journal.pipeline import Pipeline


class Fence(NamedTuple):
    """The shard's transactional id, held."""

    writer: Writer
    journal_end: int
    """Every entry of an earlier writer lies below it. Read up to here before writing."""


def fence(pipeline: Pipeline, shard: int) -> Fence:
    """Taking the id ends the last holder's open transaction, and refuses its later ones."""
    broker, journal = pipeline.broker, pipeline.journal(shard)
    writer = broker.writer(pipeline.transactional_id(shard), pipeline.config.name)
    try:
        # The committed end can lag behind the last holder's last commit.
        return Fence(writer, broker.end_offsets([journal], committed=False)[journal])
    except BaseException:
        writer.close()
        raise
