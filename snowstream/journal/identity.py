"""Which journal and which topics a pipeline's name stands for, as its control topic records it."""

import hashlib
import logging
from contextlib import suppress

from pydantic import BaseModel, ValidationError

from snowstream.brokers.interface import Broker, Outgoing, Partition, Record, Topic
from snowstream.config import Config
from snowstream.errors import UsageError
from snowstream.journal.entry import NO_TOPIC_ID, Entry
from snowstream.journal.lookup import last_entry
from snowstream.journal.scanning import scan_to_end

log = logging.getLogger(__name__)

_KEY_PREFIX = b"pipeline/"

# In place of the pipeline's id, until a new journal has its first entries.
AWAITS_JOURNAL = ""


class Identity(BaseModel):
    """A notice in the control topic. A manifest reads as one that names no topics."""

    pipeline: str
    examples: list[str] = []
    labels: list[str] = []
    predictions: str | None = None
    late_ids: dict[str, str] = {}
    """For each topic that was first read on a broker without topic ids, the id that it got."""
    predecessor: str | None = None
    """The pipeline whose journal was deleted, and from whose last answer this one goes on."""

    @staticmethod
    def of_entry(entry: Entry, journal: str) -> "Identity":
        """For a pipeline that began before there was a notice."""
        ids = {journal: entry.pipeline} | {topic.name: topic.id for topic in entry.topics}
        return Identity(
            pipeline=entry.pipeline,
            examples=[topic.name for topic in entry.topics if not topic.holds_labels],
            labels=[topic.name for topic in entry.topics if topic.holds_labels],
            late_ids={name: each for name, each in ids.items() if each == NO_TOPIC_ID},
        )

    def as_first_seen(self, topics: dict[str, Topic]) -> dict[str, Topic]:
        """A topic that had no id keeps none, until it is made again. Notes the ids that appear."""
        seen = dict(topics)
        for name, topic in topics.items():
            if name in self.late_ids or topic.id == NO_TOPIC_ID:
                if self.late_ids.get(name, NO_TOPIC_ID) == NO_TOPIC_ID:
                    self.late_ids[name] = topic.id
                if self.late_ids[name] == topic.id:
                    seen[name] = topic._replace(id=NO_TOPIC_ID)
        return seen


class Ledger:
    """What the broker held under a pipeline's name when this was made."""

    def __init__(self, config: Config, broker: Broker) -> None:
        self._config, self._broker, self._names = config, broker, config.topic_names
        self._control, self._position = Partition(self._names.control, 0), 0
        self._recorded: Identity | None = None
        self._published: Identity | None = None
        # The journal is asked for last: a replica that starts beside this one makes it first.
        if broker.topics([self._names.control]):
            self._recorded = next(reversed(self._read_on()), None)
        self.journal = broker.topics([self._names.journal]).get(self._names.journal)
        self.identity = self._recorded.model_copy(deep=True) if self._recorded else None
        if self.journal and not self.identity:
            last = last_entry(broker, Partition(self._names.journal, 0))
            self.identity = last and Identity.of_entry(last.entry, self._names.journal)
        self.earlier: str | None = None
        """The id of the pipeline that had this name under another journal."""
        known = self.identity or self._published
        if known and known.pipeline != self._journal_id(known):
            self.earlier, self.identity = known.pipeline or known.predecessor, None

    def has_lost_journal(self) -> bool:
        """Whether input was answered under a journal that is gone.

        It takes two signs of three. One alone is what remains where someone has deleted a
        pipeline's topics to start afresh, or has named a predictions topic that is in use.
        """
        names, recorded = self._names, self._recorded
        if recorded and recorded.pipeline == AWAITS_JOURNAL:
            return True
        if self.identity and self._has_held_records([names.journal]):
            return False
        has_offsets = any(
            self._broker.group_offsets(self._config.name, self._partitions(names.inputs)).values()
        )
        signs = [self.earlier is not None, has_offsets, self._has_held_records([names.predictions])]
        is_replaced = recorded is not None and self.earlier is not None
        return sum(signs) >= 2 and (is_replaced or not self._has_held_records([names.journal]))

    def check_journal(self) -> None:
        if self.has_lost_journal():
            raise UsageError(journal_is_lost(self._config))

    def check_topics(self) -> None:
        """Refuses a config that would share the name with a pipeline of other topics."""
        if self.identity:
            self._check_against(self.identity)

    def record(self, identity: Identity) -> None:
        """Of two pipelines that take one name at once, the first to write keeps it."""
        names, before = self._names, self._recorded
        topics = {key: getattr(names, key) for key in ("examples", "labels", "predictions")}
        identity = identity.model_copy(update=topics)
        if identity == before:
            return
        self._write(identity)
        first, self._recorded = next(iter(self._read_on()), identity), identity
        if first.pipeline == identity.pipeline:
            try:
                self._check_against(first)
            except UsageError:
                self._write(None)
                raise
        if before and (dropped := {*before.examples, *before.labels} - {*names.inputs}):
            log.warning(
                "This config does not read %s, as the last did.", ", ".join(sorted(dropped))
            )

    def _check_against(self, known: Identity) -> None:
        """Inputs may be added, or taken out. To do both at once looks like another pipeline."""
        names = self._names
        is_adding = not ({*names.examples} <= {*known.examples})
        is_adding |= not ({*names.labels} <= {*known.labels})
        # Every pipeline has a labels topic by default, which one may never have used.
        is_swapping = is_adding and (
            not {*known.examples} <= {*names.examples}
            or self._has_held_records([name for name in known.labels if name not in names.labels])
        )
        if is_swapping or known.predictions not in (None, names.predictions):
            theirs = ", ".join([*known.examples, *known.labels])
            theirs += f" and answers in {known.predictions}" if known.predictions else ""
            raise UsageError(
                f"The name {self._config.name} is taken on {self._config.broker.location}, by a "
                f"pipeline that reads {theirs}. This config reads {', '.join(names.inputs)} and "
                f"answers in {names.predictions}. If it is another pipeline, give it another "
                "`name` and `snapshots.path`. If it is that one, and is to change its topics, stop "
                "its replicas and start it once with `snowstream run --accept-topics`."
            )

    def _journal_id(self, known: Identity) -> str | None:
        name = self._names.journal
        return self.journal and known.as_first_seen({name: self.journal})[name].id

    def _read_on(self) -> list[Identity]:
        """The notices that have come and still stand, the oldest first."""
        notices: dict[bytes, Identity | None] = {}
        for record in scan_to_end(self._broker, self._control, self._position):
            self._position, key = record.offset + 1, record.key or b""
            if key.startswith(_KEY_PREFIX):
                notices.pop(key, None)
                notices[key] = _parse(record)
            elif b"model/" in key:
                self._published = _parse(record) or self._published
        return list(filter(None, notices.values()))

    def _write(self, identity: Identity | None) -> None:
        """Each set of topics has its own key, so that compaction hides no rival."""
        digest = hashlib.sha256(repr(self._names).encode()).hexdigest()[:16]
        value = identity.model_dump_json().encode() if identity else None
        notice = Outgoing(_KEY_PREFIX + digest.encode(), value, partition=0)
        self._broker.send(self._control.topic, [notice])

    def _partitions(self, names: list[str]) -> list[Partition]:
        topics = self._broker.topics(names).items()
        return [Partition(name, n) for name, topic in topics for n in range(topic.partition_count)]

    def _has_held_records(self, names: list[str]) -> bool:
        return any(self._broker.end_offsets(self._partitions(names), committed=False).values())


def journal_is_lost(config: Config) -> str:
    return (
        f"The topic {config.topic_names.journal} was deleted, and with it the record of which "
        "input has been answered. Making it again does not help. To go on from the last answer, "
        "stop every replica, and run `snowstream replay --new-journal --into NEW --from "
        f"{config.snapshots.path / config.model}`, where NEW is a name not yet used. Then start "
        "the service with `model: NEW`."
    )


def _parse(record: Record) -> Identity | None:
    with suppress(ValidationError):
        return Identity.model_validate_json(record.value or b"")
    return None
