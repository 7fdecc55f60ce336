"""After the journal was deleted: a new one, which begins where the answers ended."""

import logging
from contextlib import closing

from snowstream.brokers.interface import Broker, Outgoing, Partition
from snowstream.config import Config
from snowstream.errors import UsageError
from snowstream.journal.control import Control
from snowstream.journal.entry import NO_TOPIC_ID
from snowstream.journal.fencing import fence
from snowstream.journal.identity import AWAITS_JOURNAL, Identity, Ledger
from snowstream.journal.intake import Intake
from snowstream.journal.lookup import last_entry
from snowstream.journal.pipeline import Pipeline, Watermarks, create_topics

log = logging.getLogger(__name__)


def begin_new_journal(config: Config, broker: Broker, model: str, since: int | None) -> None:
    """Promotes `model`, which a replay is to make next. It can be repeated after any failure."""
    ledger = Ledger(config, broker)
    if not ledger.has_lost_journal():
        if ledger.identity and ledger.identity.predecessor:
            return
        raise UsageError(
            f"The pipeline {config.name} has lost no journal. Leave out --new-journal."
        )
    predecessor = ledger.earlier or "unknown"
    create_topics(config, broker)
    pipeline = Pipeline.find(config, broker)
    if pipeline.id == NO_TOPIC_ID:
        raise UsageError(
            "This broker gives topics no ids, so a new journal cannot be told from the old. "
            "Upgrade it, or start a pipeline with a new `name` and `start: latest`."
        )
    ledger.record(Identity(pipeline=AWAITS_JOURNAL, predecessor=predecessor))
    for shard in range(pipeline.shards):
        _write_first_entry(pipeline, shard, since)
    Control(pipeline).promote(model)
    ledger.record(Identity(pipeline=pipeline.id, predecessor=predecessor))


def _write_first_entry(pipeline: Pipeline, shard: int, since: int | None) -> None:
    journal = pipeline.journal(shard)
    with closing(fence(pipeline, shard).writer) as writer:  # The group's offsets now stand still.
        if last_entry(pipeline.broker, journal):
            return
        start_at = _answered(pipeline, pipeline.watermarks(), shard, since)
        intake = Intake(pipeline, shard, None, start_at=start_at, accept_gap=False, skip=())
        with closing(intake):
            batch = intake.cut(0)
        batch.entry.lessons = [0] * pipeline.shards if pipeline.shards > 1 else []
        entry = Outgoing(None, batch.entry.encode(), partition=shard)
        writer.commit({journal.topic: [entry]}, batch.offsets)


def _answered(
    pipeline: Pipeline, watermarks: Watermarks, shard: int, since: int | None
) -> dict[Partition, int]:
    """The group's offsets were committed in one transaction with the predictions."""
    broker, group, first = pipeline.broker, pipeline.config.name, watermarks.first
    inputs = pipeline.inputs(watermarks, shard)
    offsets = broker.group_offsets(group, inputs)
    for key, offset in offsets.items():
        if offset < first[key]:
            log.warning("%s offsets %d to %d are gone, unanswered.", key, offset, first[key] - 1)
    unknown = [key for key in inputs if key not in offsets and watermarks.ends[key] > first[key]]
    if unknown and since is None:
        raise UsageError(
            f"The group {group} has no offset for {unknown[0]}, so it is not known how much of "
            "that was answered. Add --since with the time of the last prediction, or with `now`."
        )
    return offsets | broker.offsets_at(unknown, since or 0)
