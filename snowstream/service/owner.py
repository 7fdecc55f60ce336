"""Serving: each batch is folded, and then committed as one transaction."""

import logging
from collections import Counter
from collections.abc import Callable

from snowstream.brokers.interface import Outgoing, Writer
from snowstream.brokers.records import stored_size
from snowstream.journal.buffers import MAX_BATCH_RECORDS
from snowstream.journal.intake import Batch, Intake
from snowstream.journal.pipeline import Pipeline, Watermarks
from snowstream.messages.writer import PredictionWriter
from snowstream.model.batch import Answers, Rejection
from snowstream.model.model import Model
from snowstream.monitoring.logs import repeating

log = logging.getLogger(__name__)

# A stop waits for the batch in hand, so batches are sized to take about this long. The floor
# keeps throughput up where a commit alone takes longer.
TARGET_BATCH_SECONDS = 0.3
MIN_BATCH_LIMIT = 2_000

# An idle owner's entries keep its transactional id, its offsets and the journal's end alive.
IDLE_ENTRY_SECONDS = 300
MARKER_ENTRY_SECONDS = 0.5

# The entry, and its transaction's marker.
OFFSETS_PER_ENTRY = 2

# A reject fits Kafka's default limits with its key, its headers and the batch's framing.
MAX_REJECT_BYTES = 1_000_000
MAX_REJECT_KEY_BYTES = 4096
MAX_REASON_BYTES = 2048


class Owner:
    def __init__(
        self,
        pipeline: Pipeline,
        model: Model,
        writer: Writer,
        intake: Intake,
        journal_end: int,
        clock: Callable[[], float],
    ) -> None:
        self._names = names = pipeline.config.topic_names
        self._model, self._writer, self._intake, self._clock = model, writer, intake, clock
        self._journal = pipeline.journal(model.bookmark.shard)
        self._journal_offset = self._own_end = journal_end
        self._predictions = PredictionWriter(pipeline.config.output, model.name)
        topic_limit = pipeline.broker.policy(names.rejects).max_message_bytes
        self._reject_limit = min(topic_limit, MAX_REJECT_BYTES)
        self._batch_limit = MIN_BATCH_LIMIT
        self._committed_at = clock()

    def can_go_on(self, watermarks: Watermarks) -> bool:
        """If not, take over anew."""
        # The next entry lands at or after an end that was seen before it.
        self._journal_offset = max(self._journal_offset, watermarks.ends[self._journal])
        return self._intake.fits(watermarks) and not self._writer.is_spent

    def step(self, wait: float) -> bool:
        """Answer one batch, if there is one."""
        if self._intake.gather(wait, self._batch_limit):
            began, batch = self._clock(), self._intake.cut(self._batch_limit)
            self.commit(batch)
            self._adapt(batch.entry.records, self._clock() - began)
            return True
        pause = MARKER_ENTRY_SECONDS if self._intake.has_passed_markers else IDLE_ENTRY_SECONDS
        # If another has written to the journal, only a commit shows that this owner is fenced.
        if self._clock() - self._committed_at >= pause or self._journal_offset > self._own_end:
            self.commit(self._intake.cut(0))
        return False

    def commit(self, batch: Batch) -> None:
        model, entry, answers = self._model, batch.entry, Answers(self._predictions)
        model.is_ahead = bool(batch.runs)
        model.fold.apply(batch.runs, entry.clock, answers)
        entry.served_by = model.as_server()
        records = {
            self._names.predictions: answers.predictions,
            self._names.rejects: [self._reject(rejection) for rejection in answers.rejections],
            self._names.journal: [Outgoing(None, entry.encode(), partition=self._journal.number)],
        }
        self._writer.commit(records, batch.offsets)
        model.pass_entry(entry, self._journal_offset)
        self._own_end = max(self._own_end, self._journal_offset) + OFFSETS_PER_ENTRY
        self._committed_at = self._clock()
        self._log_rejections(answers.rejections)

    def _adapt(self, records: int, seconds: float) -> None:
        if records >= MIN_BATCH_LIMIT:
            fitting = int(records * TARGET_BATCH_SECONDS / max(seconds, 1e-3))
            self._batch_limit = max(MIN_BATCH_LIMIT, min(fitting, MAX_BATCH_RECORDS))

    def _reject(self, rejection: Rejection) -> Outgoing:
        headers = (
            ("source", rejection.source.encode()),
            ("kind", rejection.kind.encode()),
            ("reason", rejection.reason.encode(errors="backslashreplace")[:MAX_REASON_BYTES]),
        )
        empty = Outgoing(rejection.key and rejection.key[:MAX_REJECT_KEY_BYTES], b"", headers)
        room = max(0, self._reject_limit - stored_size(empty))
        return empty._replace(value=rejection.value[:room])

    def _log_rejections(self, rejections: list[Rejection]) -> None:
        for kind, count in Counter(rejection.kind for rejection in rejections).items():
            log.warning(
                "Rejected %d message(s) as %s. `snowstream tail %s` shows them, with reasons.",
                *(count, kind, self._names.rejects),
                extra=repeating(kind),
            )
