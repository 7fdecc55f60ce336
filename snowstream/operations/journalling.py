"""Until a model has served, a replay writes the journal itself, with no predictions."""

import logging
from collections.abc import Generator, Sequence
from contextlib import ExitStack, closing

from snowstream.brokers.interface import BrokerError, Fenced, Outgoing, Partition, Writer
from snowstream.journal.buffers import MAX_BATCH_RECORDS
from snowstream.journal.entry import Entry
from snowstream.journal.fencing import fence
from snowstream.journal.intake import Batch, Intake
from snowstream.journal.lookup import last_entry
from snowstream.journal.pipeline import Pipeline
from snowstream.journal.scanning import scan
from snowstream.journal.schemas import RETRY_SECONDS, warn_of_waiting
from snowstream.journal.sharing import shared_batch_limit
from snowstream.journal.skipping import OffsetRange
from snowstream.registry.client import RegistryUnavailable

log = logging.getLogger(__name__)


def journal_the_input(
    pipeline: Pipeline, since: int | None, *, allow_gaps: bool, skip: Sequence[OffsetRange]
) -> Generator[float, None, None]:
    """Yields the share that is done. It leaves out each shard that a model has served.

    The shards take turns, and each entry takes all the lessons that the others have taught.
    """
    with ExitStack() as stack:
        journallers, taught = [], [0] * pipeline.shards
        for shard in range(pipeline.shards):
            writer = _fence_if_unserved(pipeline, shard, stack)
            last = last_entry(pipeline.broker, pipeline.journal(shard))
            previous = last.entry if last else None
            taught[shard] = previous.lessons[shard] if previous and previous.lessons else 0
            if writer and not (previous and previous.served_by):
                log.info(
                    "No model has served shard %d yet, so this replay writes its journal, up to "
                    "the input's end. Those messages get no predictions.",
                    shard,
                )
                journaller = _Journaller(pipeline, shard, writer, previous, since, allow_gaps, skip)
                journallers.append(stack.enter_context(closing(journaller)))
        total = 0
        while busy := [each for each in journallers if each.has_work(taught)]:
            for journaller in busy:
                try:
                    journaller.step(taught)
                except Fenced:
                    message = "Another process has taken shard %d, and goes on with its journal."
                    log.info(message, journaller.shard)
                    journallers.remove(journaller)
            if left := sum(each.left for each in journallers):
                total = total or left
                yield 1 - left / total


def _fence_if_unserved(pipeline: Pipeline, shard: int, stack: ExitStack) -> Writer | None:
    broker, journal = pipeline.broker, pipeline.journal(shard)
    if pipeline.identity.predecessor:  # Its predecessor has served.
        return None
    if (last := last_entry(broker, journal)) and last.entry.served_by:
        return None
    writer, journal_end = fence(pipeline, shard)
    stack.enter_context(closing(writer))
    for _ in scan(broker, journal, broker.end_offsets([journal])[journal], journal_end):
        pass  # Returns once all that the last holder of the id wrote can be seen.
    return writer


class _Journaller:
    """Writes one shard's entries, up to where its input ended at the start."""

    def __init__(
        self,
        pipeline: Pipeline,
        shard: int,
        writer: Writer,
        previous: Entry | None,
        since: int | None,
        allow_gaps: bool,
        skip: Sequence[OffsetRange],
    ) -> None:
        self._pipeline, self.shard, self._writer = pipeline, shard, writer
        watermarks, self._journal = pipeline.watermarks(), pipeline.journal(shard)
        self._goals = {key: watermarks.ends[key] for key in pipeline.inputs(watermarks, shard)}
        was_emptied = watermarks.first[self._journal] > 0
        start_at = _start_of_journal(pipeline, list(self._goals), since, was_emptied)
        self._intake = Intake(
            pipeline, shard, previous, start_at=start_at, accept_gap=allow_gaps, skip=skip
        )
        self._is_shared = pipeline.shards > 1
        self._last: Entry | None = None
        self._records_so_far = 0
        self.left = 0
        """How many offsets of input no entry covers yet."""

    def has_work(self, taught: list[int]) -> bool:
        if self._last is None or self.left:
            return True
        return self._is_shared and self._last.lessons != taught

    def step(self, taught: list[int]) -> None:
        """Writes an entry, if one can be cut, and counts it in `taught`."""
        if self._writer.is_spent:
            raise BrokerError("A commit had to be sent twice. Run the replay again to go on.")
        limit = MAX_BATCH_RECORDS
        if self._is_shared:
            # No model reads them here, so any of them may have a label.
            limit = min(limit, shared_batch_limit(self._records_so_far, self._records_so_far))
        batch = (
            _next_batch(self._pipeline, self._intake, limit) if self.left else self._intake.cut(0)
        )
        if batch is None:
            return
        entry = batch.entry
        if self._is_shared:
            entry.lessons = taught.copy()
            entry.lessons[self.shard] += entry.records > 0
        record = Outgoing(None, entry.encode(), partition=self.shard)
        self._writer.commit({self._journal.topic: [record]}, batch.offsets)
        taught[self.shard] += entry.records > 0
        self._last, ends = entry, entry.ends
        self._records_so_far += entry.records
        self.left = sum(max(0, goal - ends[key]) for key, goal in self._goals.items())

    def close(self) -> None:
        self._intake.close()


def _next_batch(pipeline: Pipeline, intake: Intake, limit: int) -> Batch | None:
    if not intake.gather(0.1, limit) and not intake.has_passed_markers:
        return None
    try:
        return intake.cut(limit)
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
