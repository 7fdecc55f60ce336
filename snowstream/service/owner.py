"""Serving: each batch is folded, and then committed as one transaction."""

import logging
import math
from collections import Counter
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from snowstream.brokers.interface import Outgoing
from snowstream.brokers.records import outgoing, stored_size
from snowstream.journal.buffers import MAX_BATCH_RECORDS
from snowstream.journal.entry import IDLE_ENTRY_SECONDS, Entry
from snowstream.journal.exchange import Exchange
from snowstream.journal.fencing import Fence
from snowstream.journal.folding import fold_entry
from snowstream.journal.intake import Batch, Intake
from snowstream.journal.lessons import LessonBatch
from snowstream.journal.merge import EntryFeed
from snowstream.journal.pipeline import Pipeline, Watermarks
from snowstream.journal.progress import as_server, pass_entry
from snowstream.journal.schemas import RETRY_SECONDS, SchemaSource, decoder_for, warn_of_waiting
from snowstream.journal.sharing import Sharing, shared_batch_limit
from snowstream.journal.skipping import Blocked
from snowstream.journal.steps import as_stored
from snowstream.messages.writer import PredictionWriter
from snowstream.model.answers import Answers, FoldFailed, Rejection
from snowstream.model.model import Model
from snowstream.monitoring.logs import repeating
from snowstream.registry.client import RegistryUnavailable
from snowstream.registry.framing import KEY_HEADER, VALUE_HEADER
from snowstream.service.fitting import cut_to_fit

log = logging.getLogger(__name__)

# A stop waits for the batches in hand, so each is sized to take about this long. The floor
# keeps throughput up where a commit alone takes longer.
TARGET_BATCH_SECONDS = 0.3
MIN_BATCH_LIMIT = 2_000
assert MIN_BATCH_LIMIT <= MAX_BATCH_RECORDS

# Under a backlog, batches follow each other for so long. Then memory is level with the journal
# again, for a snapshot or a stop.
OVERLAP_SECONDS = 0.7

MARKER_ENTRY_SECONDS = 0.5

# In a trickle, each message would get an entry larger than itself. So below this many a second,
# what comes soon after a commit waits out a pause, and shares one.
TRICKLE_PER_SECOND = 300
LINGER_SECONDS = 0.025

# The entry, and its transaction's marker.
OFFSETS_PER_ENTRY = 2

# A reject or a prediction fits Kafka's default limits with its key, headers and batch's framing.
MAX_RECORD_BYTES = 1_000_000
MAX_REJECT_KEY_BYTES = 4096
MAX_REASON_BYTES = 2048
MAX_SCHEMA_HEADER_BYTES = 256


class Transaction(NamedTuple):
    """A batch that is folded, and not yet committed."""

    entry: Entry
    taught: LessonBatch | None
    rejections: list[Rejection]
    commit: Callable[[], None]


class Owner:
    """The one writer of a shard: it turns batches of input into predictions and entries."""

    def __init__(
        self, pipeline: Pipeline, exchange: Exchange, model: Model, fence: Fence, intake: Intake
    ) -> None:
        self._names = names = pipeline.config.topic_names
        self._model, self._writer, self._intake = model, fence.writer, intake
        self._now = pipeline.clock.monotonic
        self._journal = pipeline.journal(model.position.shard)
        self._journal_offset = self._own_end = fence.journal_end
        topic_limit = pipeline.broker.policy(names.predictions).max_message_bytes
        self._prediction_limit = min(topic_limit, MAX_RECORD_BYTES)
        room = self._prediction_limit - stored_size(Outgoing(None, b""))
        output = pipeline.config.output
        # A prediction has its input's key, which cannot be read without the name of its schema.
        output = output.model_copy(update={"headers": [*output.headers, KEY_HEADER]})
        self._predictions = PredictionWriter(output, model.name, room)
        topic_limit = pipeline.broker.policy(names.rejects).max_message_bytes
        self._reject_limit = min(topic_limit, MAX_RECORD_BYTES)
        self._batch_limit = MIN_BATCH_LIMIT
        self._committed_at = self._retry_at = self._resting_until = self._now()
        self._pipeline = pipeline
        self._as_avro: Callable[[list[Outgoing]], list[Outgoing]] | None = None
        self.waiting_for: RegistryUnavailable | None = None
        """Why the next batch cannot be answered yet."""
        self._has_backlog, self._per_second = False, 0.0
        self._last_entry: Entry | None = None  # That was folded.
        self._records_so_far = model.fold.scoreboard.examples
        self.sharing = Sharing(pipeline, exchange, model) if pipeline.shards > 1 else None

    def can_go_on(self, watermarks: Watermarks) -> bool:
        """If not, take over anew."""
        # The next entry lands at or after an end that was seen before it.
        self._journal_offset = max(self._journal_offset, watermarks.ends[self._journal])
        return self._intake.fits(watermarks) and not self._writer.is_spent

    def step(self, wait: float) -> bool:
        """Answer what has come, if anything has."""
        if (rest := self._resting_until - self._now()) > 0:
            self._pipeline.clock.sleep(min(wait, rest))
            return False
        if self.sharing:
            self.sharing.poll(has_backlog=self._has_backlog)
            self._has_backlog = False
        if self._now() < self._retry_at:
            self._pipeline.clock.sleep(wait)
        elif self._intake.gather(wait, self._limit) and (batch := self._next_batch()):
            records, committed_at = self._records_so_far, self._committed_at
            self._answer_from(batch)
            self._pace(self._records_so_far - records, self._committed_at - committed_at)
            return True
        if self.sharing and self.sharing.is_due():
            self.commit(self._intake.cut(0))
            return True
        pause = MARKER_ENTRY_SECONDS if self._intake.has_passed_markers else IDLE_ENTRY_SECONDS
        # If another has written to the journal, only a commit shows that this owner is fenced.
        if self._now() - self._committed_at >= pause or self._journal_offset > self._own_end:
            self.commit(self._intake.cut(0))
        return False

    def commit(self, batch: Batch) -> None:
        self._commit(self._fold(batch))

    def _commit(self, transaction: Transaction) -> None:
        transaction.commit()
        self._conclude(transaction)

    def _answer_from(self, batch: Batch) -> None:
        """Under a backlog, the next batch is folded while one commits."""
        began, records = self._now(), batch.entry.records
        transaction = self._fold(batch)
        # With shards, what an entry takes and teaches depends on the last one's commit.
        while (
            not (self.sharing or self._intake.is_drained) and self._now() < began + OVERLAP_SECONDS
        ):
            self._adapt(records, self._now() - began)
            following = self._fold_beside(transaction)
            if following is None:
                return
            transaction, records = following, records + following.entry.records
        self._commit(transaction)
        self._adapt(records, self._now() - began)

    def _fold_beside(self, transaction: Transaction) -> Transaction | None:
        """Commits it, and folds the next batch meanwhile, if there is one."""
        wait_for_commit = self._pipeline.broker.meanwhile(transaction.commit)
        try:
            batch = self._next_batch() if self._intake.gather(0, self._limit) else None
            return batch and self._fold(batch)
        finally:
            wait_for_commit()
            self._conclude(transaction)

    def _fold(self, batch: Batch) -> Transaction:
        model, entry = self._model, batch.entry
        previous, self._last_entry = self._last_entry, entry
        answers = Answers(self._predictions, rejections=list(batch.skipped))
        lessons = None
        if self.sharing:
            self.sharing.choose(entry)
            lessons = self.sharing.lessons_for(entry)
        # On any failure from here on, the model is dropped.
        model.is_ahead |= bool(batch.slices or lessons)
        decoder = decoder_for(batch.readers, model.fold.settings)
        times = model.fold.partition_times
        feed = EntryFeed(batch.slices, entry.written_at, times, decoder=decoder, lessons=lessons)
        try:
            fold_entry(model, feed, answers)
        except FoldFailed as failure:
            raise Blocked(failure, failure.place) from None
        cut_to_fit(answers, self._prediction_limit, self._pipeline.config)
        predictions = outgoing(answers.keys, answers.predictions, answers.headers)
        entry.served_by = as_server(model)
        stored = as_stored(entry, previous)
        records = {
            self._names.predictions: self._as_avro(predictions) if self._as_avro else predictions,
            self._names.rejects: [self._reject(rejection) for rejection in answers.rejections],
            self._names.journal: [Outgoing(None, stored, partition=self._journal.number)],
        }
        taught = self.sharing.batch_of(entry, feed.taught) if self.sharing else None
        if self.sharing and taught:
            records[self._names.lessons] = taught.records(self.sharing.key)
        commit = partial(self._writer.commit, records, batch.offsets)
        return Transaction(entry, taught, answers.rejections, commit)

    def _conclude(self, transaction: Transaction) -> None:
        entry = transaction.entry
        if self.sharing:
            self.sharing.pass_entry(entry, transaction.taught, is_stored=True)
        pass_entry(self._model, entry, self._journal_offset)
        self._model.is_ahead = entry is not self._last_entry
        self._own_end = max(self._own_end, self._journal_offset) + OFFSETS_PER_ENTRY
        self._committed_at = self._now()
        self._records_so_far += entry.records
        self._log_rejections(transaction.rejections)

    def close(self) -> None:
        self._writer.close()
        self._intake.close()
        if self.sharing:
            self.sharing.close()

    @property
    def _limit(self) -> int:
        if self.sharing:
            labels = max(head.scoreboard.learned for head in self._model.fold.heads)
            return min(self._batch_limit, shared_batch_limit(self._records_so_far, labels))
        return self._batch_limit

    def _pace(self, records: int, seconds: float) -> None:
        self._has_backlog = not self._intake.is_drained
        # One batch of a fast stream may hold a single record, so the last second counts too.
        self._per_second = self._per_second * math.exp(-seconds) + records
        is_slow = records < TRICKLE_PER_SECOND * seconds and self._per_second < TRICKLE_PER_SECOND
        if is_slow and not self._has_backlog:
            self._resting_until = self._committed_at + LINGER_SECONDS

    def _next_batch(self) -> Batch | None:
        """None while the registry is needed and gives no answer."""
        try:
            if self._pipeline.config.output.format == "avro" and self._as_avro is None:
                self._as_avro = self._register_predictions()
            batch = self._intake.cut(self._limit)
        except RegistryUnavailable as error:
            warn_of_waiting(error)
            self.waiting_for, self._retry_at = error, self._now() + RETRY_SECONDS
            return None
        if self.waiting_for:
            log.info("The registry answers again.")
            self.waiting_for = None
        return batch

    def _register_predictions(self) -> Callable[[list[Outgoing]], list[Outgoing]]:
        schemas = SchemaSource(self._pipeline.config, self._pipeline.broker)
        from snowstream.registry.predictions import as_avro, prediction_schema  # Of the extra.

        schema = prediction_schema(self._model.settings.is_one_class)
        schema_id = schemas.register(f"{self._names.predictions}-value", schema)
        return partial(
            as_avro, schema=schema, schema_id=schema_id, max_bytes=self._prediction_limit
        )

    def _adapt(self, records: int, seconds: float) -> None:
        if records >= MIN_BATCH_LIMIT:
            fitting = int(records * TARGET_BATCH_SECONDS / max(seconds, 1e-3))
            self._batch_limit = max(MIN_BATCH_LIMIT, min(fitting, MAX_BATCH_RECORDS))

    def _reject(self, rejection: Rejection) -> Outgoing:
        headers = (
            ("source", rejection.source.encode()),
            ("kind", rejection.kind.encode()),
            ("reason", rejection.reason.encode(errors="backslashreplace")[:MAX_REASON_BYTES]),
            # Without them, nothing could read the record again.
            *{
                name: content[:MAX_SCHEMA_HEADER_BYTES]
                for name, content in rejection.headers
                if name in (KEY_HEADER, VALUE_HEADER) and content
            }.items(),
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
