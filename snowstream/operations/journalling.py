"""Until a model has served, a replay writes the journal itself, with no predictions."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import closing

from snowstream.brokers.interface import BrokerError, Fenced, Outgoing, Partition, Writer
from snowstream.journal.buffers import MAX_BATCH_RECORDS
from snowstream.journal.entry import Entry
from snowstream.journal.fencing import fence
from snowstream.journal.intake import Batch, Intake
from snowstream.journal.lookup import last_entry
from snowstream.journal.pipeline import Pipeline
from snowstream.journal.scanning import scan
from snowstream.journal.schemas import RETRY_SECONDS, warn_of_waiting
from snowstream.journal.skipping import OffsetRange
from snowstream.registry.client import RegistryUnavailable

log = logging.getLogger(__name__)


def journal_the_input(
    pipeline: Pipeline,
    shard: int,
    since: int | None,
    *,
    allow_gaps: bool,
    skip: Sequence[OffsetRange],
) -> Iterator[float]:
    """Yields the share that is done. Does nothing once a model has served this shard."""
    broker, journal = pipeline.broker, pipeline.journal(shard)
    if pipeline.identity.predecessor:  # Its predecessor has served.
        return
    if (last := last_entry(broker, journal)) and last.entry.served_by:
        return
    writer, journal_end = fence(pipeline, shard)
    with closing(writer):
        for _ in scan(broker, journal, broker.end_offsets([journal])[journal], journal_end):
            pass  # Returns once all that the last holder of the id wrote can be seen.
        if (last := last_entry(broker, journal)) and last.entry.served_by:
            return
        log.info(
            "No model has served shard %d yet, so this replay writes its journal, up to the "
            "input's end. Those messages get no predictions.",
            shard,
        )
        try:
            yield from _write(pipeline, shard, writer, last and last.entry, since, allow_gaps, skip)
        except Fenced:
            log.info("Another process has taken shard %d, and goes on with its journal.", shard)


def _write(
    pipeline: Pipeline,
    shard: int,
    writer: Writer,
    previous: Entry | None,
    since: int | None,
    allow_gaps: bool,
    skip: Sequence[OffsetRange],
) -> Iterator[float]:
    watermarks, journal = pipeline.watermarks(), pipeline.journal(shard)
    goals = {
        partition: watermarks.ends[partition] for partition in pipeline.inputs(watermarks, shard)
    }
    start_at = _start_of_journal(pipeline, list(goals), since, watermarks.first[journal] > 0)
    intake = Intake(pipeline, shard, previous, start_at=start_at, accept_gap=allow_gaps, skip=skip)
    with closing(intake):
        batch, total = intake.cut(0), None
        while True:
            entry = Outgoing(None, batch.entry.encode(), partition=shard)
            writer.commit({journal.topic: [entry]}, batch.offsets)
            ends = batch.entry.ends
            left = sum(max(0, goal - ends[partition]) for partition, goal in goals.items())
            if not left:
                return
            if writer.is_spent:
                raise BrokerError("A commit had to be sent twice. Run the replay again to go on.")
            total = total or left
            yield 1 - left / total
            while (following := _next_batch(pipeline, intake)) is None:
                yield 1 - left / total
            batch = following


def _next_batch(pipeline: Pipeline, intake: Intake) -> Batch | None:
    if not intake.gather(0.1, MAX_BATCH_RECORDS) and not intake.has_passed_markers:
        return None
    try:
        return intake.cut(MAX_BATCH_RECORDS)
    except RegistryUnavailable as error:
        warn_of_waiting(error)
        pipeline.clock.sleep(RETRY_SECONDS)
        return None


def _start_of_journal(
    pipeline: Pipeline, partitions: list[Partition], since: int | None, was_emptied: bool
) -> dict[Partition, int]:
    """If retention has emptied the journal, what was answered before must not be learned twice."""
    if was_emptied:
        return pipeline.broker.group_offsets(pipeline.config.name, partitions)
    return pipeline.broker.offsets_at(partitions, since) if since else {}
