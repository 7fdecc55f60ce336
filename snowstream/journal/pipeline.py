"""A pipeline's topics on a broker: making them, checking them, and seeing where they stand."""

import logging
from collections.abc import Collection
from dataclasses import dataclass
from typing import NamedTuple

from snowstream.brokers.interface import Broker, BrokerError, Partition, Topic
from snowstream.clock import SYSTEM_CLOCK, Clock
from snowstream.config import Config
from snowstream.errors import SnowstreamError, UsageError
from snowstream.journal.entry import Entry
from snowstream.journal.identity import Identity, Ledger, journal_is_lost
from snowstream.snapshots.folder import SnapshotFolder

log = logging.getLogger(__name__)

# A replay needs the entry of every record that is still there, with time to notice a gap.
JOURNAL_OUTLIVES_INPUT_MS = 7 * 86_400_000

_COMPACTED = {"cleanup.policy": "compact"}


class Watermarks(NamedTuple):
    """The first and the end offsets of the input, journal and control topics at one moment."""

    topics: dict[str, Topic]
    first: dict[Partition, int]
    ends: dict[Partition, int]
    """Of what is committed."""
    read_at: float
    """By the monotonic clock, just before they were asked for."""


@dataclass(frozen=True)
class Pipeline:
    """A named set of topics on a broker, and the config by which this process uses them."""

    config: Config
    broker: Broker
    identity: Identity
    shards: int
    clock: Clock

    @staticmethod
    def find(config: Config, broker: Broker, clock: Clock = SYSTEM_CLOCK) -> "Pipeline":
        ledger = Ledger(config, broker)
        ledger.check_topics()
        return Pipeline._of(ledger, config, broker, clock)

    @staticmethod
    def _of(ledger: Ledger, config: Config, broker: Broker, clock: Clock) -> "Pipeline":
        journal = ledger.journal
        if journal is None:
            ledger.check_journal()
            raise UsageError(
                f"There is no pipeline {config.name} on {config.broker.location}. "
                "`snowstream run` starts one; for another, check `name` and `broker.servers`."
            )
        identity = ledger.identity or Identity(pipeline=journal.id)
        return Pipeline(config, broker, identity, journal.partition_count, clock)

    @staticmethod
    def prepare(
        config: Config, broker: Broker, clock: Clock = SYSTEM_CLOCK, *, accept_topics: bool = False
    ) -> "Pipeline":
        """Create the topics that are missing, and refuse those that would break the promise."""
        ledger = Ledger(config, broker)
        ledger.check_journal()
        if not accept_topics:
            ledger.check_topics()
        ledger.journal = create_topics(config, broker)
        pipeline = Pipeline._of(ledger, config, broker, clock)
        if pipeline.shards != config.shards:
            raise UsageError(
                f"The pipeline {config.name} has {pipeline.shards} shard(s), but the config says "
                f"{config.shards}. Each shard is a network of its own, so their number is fixed. "
                f"Set shards back to {pipeline.shards}. Or start a new pipeline: choose a new "
                "`name`, list the present input topics under `topics`, and run "
                f"`snowstream replay --into {config.model}`. It writes to a predictions topic of "
                "its own; docs/operations.md has the steps."
            )
        check_policies(config, broker)
        names = config.topic_names
        pipeline.topics([*names.inputs, names.journal])  # The identity notes their ids.
        ledger.record(pipeline.identity)
        return pipeline

    @property
    def id(self) -> str:
        """The journal topic's id, which no other pipeline has had, under any name."""
        return self.identity.pipeline

    def topics(self, names: Collection[str]) -> dict[str, Topic]:
        """With the ids by which the journal knows them."""
        return self.identity.as_first_seen(self.broker.topics(names))

    @property
    def control(self) -> Partition:
        return Partition(self.config.topic_names.control, 0)

    @property
    def models(self) -> Partition:
        return Partition(self.config.topic_names.models, 0)

    def journal(self, shard: int) -> Partition:
        return Partition(self.config.topic_names.journal, shard)

    def transactional_id(self, shard: int) -> str:
        return f"{self.config.name}-{shard}"

    def folder(self, model: str) -> SnapshotFolder:
        return SnapshotFolder(self.config.snapshots.path / model)

    def unfinished_folder(self, model: str) -> SnapshotFolder:
        """Where a replay keeps its progress. No model's name begins with a dot."""
        return SnapshotFolder(self.config.snapshots.path / ".replays" / model)

    def inputs(self, watermarks: Watermarks, shard: int) -> list[Partition]:
        return [
            Partition(name, number)
            for name in self.config.topic_names.inputs
            for number in range(shard, watermarks.topics[name].partition_count, self.shards)
        ]

    def lags(self, watermarks: Watermarks, shard: int, entry: Entry | None) -> dict[Partition, int]:
        """How many offsets of committed input lie beyond this entry."""
        reached = (
            {(span.partition, span.topic_id): span.end for span in entry.spans} if entry else {}
        )
        lags = {}
        for key in self.inputs(watermarks, shard):
            position = reached.get((key, watermarks.topics[key.topic].id), watermarks.first[key])
            lags[key] = max(0, watermarks.ends[key] - position)
        return lags

    def watermarks(self, *, needs_outputs: bool = False) -> Watermarks:
        """With `needs_outputs`, the topics of predictions and rejects must exist as well."""
        names, read_at = self.config.topic_names, self.clock.monotonic()
        wanted = [*names.inputs, names.journal, names.control]
        outputs = [names.predictions, names.rejects] if needs_outputs else []
        topics = self.topics([*wanted, *outputs])
        if names.journal not in topics or topics[names.journal].id != self.id:
            raise SnowstreamError(journal_is_lost(self.config))
        if missing := [name for name in wanted if name not in topics]:
            raise BrokerError(
                f"The topic {missing[0]} is gone. Create it again; if it held input, then go on "
                "with `snowstream run --accept-gap`."
            )
        if missing := [name for name in outputs if not topics.pop(name, None)]:
            raise BrokerError(
                f"The topic {missing[0]} is gone, so nothing can be answered. Create it again, or "
                "restart a replica, which does. Answers then go on where they stopped."
            )
        partitions = [
            Partition(name, number)
            for name, topic in topics.items()
            for number in range(topic.partition_count)
        ]
        first = self.broker.first_offsets(partitions)
        return Watermarks(topics, first, self.broker.end_offsets(partitions), read_at)


def create_input_topic(config: Config, broker: Broker, name: str) -> None:
    """Labels are spread like their examples, and kept as long."""
    names = config.topic_names
    examples = broker.topics(names.examples) if name in names.labels else {}
    if not examples:
        partition_count = max(config.topics.partitions, config.shards)
        broker.create_topic(name, partition_count, copies=config.topics.replication)
        return
    partition_count = max(topic.partition_count for topic in examples.values())
    retention = longest_retention(broker, list(examples))
    settings = {"retention.ms": str(retention or -1)}
    broker.create_topic(name, partition_count, settings, copies=config.topics.replication)


def missing_named_inputs(config: Config, present: dict[str, Topic]) -> list[str]:
    own = (f"{config.name}-examples", f"{config.name}-labels")
    return [name for name in config.topic_names.inputs if name not in present and name not in own]


def create_topics(config: Config, broker: Broker) -> Topic:
    """Those that are missing. Returns the journal."""
    names = config.topic_names
    present = broker.topics(names.all)
    if missing := missing_named_inputs(config, present):
        raise UsageError(
            f"The input topic {missing[0]} does not exist on {config.broker.location}. Check its "
            "spelling under `topics`, or create it; `snowstream send` does."
        )
    for name in (*names.inputs, names.predictions, names.rejects):
        if name not in present:
            create_input_topic(config, broker, name)
    check_partition_counts(config, broker.topics(names.inputs))
    for name in (names.control, names.models):
        if name not in present:
            broker.create_topic(name, 1, _COMPACTED, copies=config.topics.replication)
    if names.journal not in present:
        retention = longest_retention(broker, names.inputs)
        journal_settings = {
            "cleanup.policy": "delete",
            "retention.ms": str(retention + JOURNAL_OUTLIVES_INPUT_MS if retention else -1),
            "retention.bytes": "-1",
        }
        broker.create_topic(
            names.journal, config.shards, journal_settings, copies=config.topics.replication
        )
        present = broker.topics([names.journal])
    if names.journal not in present:
        raise BrokerError(f"The topic {names.journal} was created, but is not there yet.")
    return present[names.journal]


def longest_retention(broker: Broker, topics: list[str]) -> int | None:
    retentions = [broker.policy(name).retention_ms for name in topics]
    return None if None in retentions else max(filter(None, retentions), default=None)


def check_partition_counts(config: Config, topics: dict[str, Topic]) -> None:
    """A late label reaches its example's shard only if their key picks the same partition."""
    names = config.topic_names
    counts = {name: topics[name].partition_count for name in names.inputs}
    if config.shards > 1 and names.labels and len(set(counts.values())) > 1:
        listed = ", ".join(f"{name} has {count}" for name, count in counts.items())
        raise UsageError(
            f"With shards, labels and examples need the same number of partitions, but {listed}. "
            "Add partitions to the smaller, or set `topics.labels: []` if no labels come late."
        )


def check_policies(config: Config, broker: Broker) -> None:
    names = config.topic_names
    journal = broker.policy(names.journal)
    if journal.compacted:
        raise UsageError(
            f"The topic {names.journal} is compacted, but every entry is needed. "
            "Set its cleanup.policy to delete."
        )
    for name in (names.control, names.models):
        policy = broker.policy(name)
        if not policy.compacted or policy.retention_ms or policy.retention_bytes:
            raise UsageError(
                f"The topic {name} must keep the last record of each key. "
                "Set its cleanup.policy to compact."
            )
    if warning := journal_retention_risk(config, broker):
        log.warning("%s", warning)


def journal_retention_risk(config: Config, broker: Broker) -> str | None:
    names = config.topic_names
    journal, kept = broker.policy(names.journal), longest_retention(broker, names.inputs)
    outlives = not journal.retention_ms or (kept is not None and journal.retention_ms > kept)
    if outlives and not journal.retention_bytes:
        return None
    advised = kept + JOURNAL_OUTLIVES_INPUT_MS if kept else -1
    return (
        f"The topic {names.journal} may be deleted before the input that it describes, which "
        f"cannot then be replayed. Set its retention.ms to {advised} and its retention.bytes to -1."
    )
