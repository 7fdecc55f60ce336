"""A journal entry: which records one batch held, and who answered them."""

from collections.abc import Iterable
from functools import cached_property
from itertools import groupby
from typing import NamedTuple
from uuid import UUID

from pydantic import AliasChoices, BaseModel, Field, ValidationError

from snowstream.brokers.interface import Partition, Record
from snowstream.brokers.topics import spell_id
from snowstream.errors import SnowstreamError
from snowstream.formats import check_version
from snowstream.model.versions import Upgrades

# Covers an entry's keys, its checksum and the order of its records. A key that a reader may pass
# over, such as one more count, needs no new version.
ENTRY_VERSION = 2

# An idle owner's entries keep its transactional id, its offsets and the journal's end alive.
IDLE_ENTRY_SECONDS = 300

# What a broker that has no topic ids gives for every topic, as Kafka did before 2.8.
NO_TOPIC_ID = spell_id(UUID(int=0))

_OPTIONAL_KEYS = ("lost", "skipped", "schemas", "lessons", "lessons_lost")


class Span(NamedTuple):
    """The offsets from `start` up to `end` of one partition."""

    holds_labels: bool
    partition: Partition
    topic_id: str
    start: int
    end: int
    records: int = 0
    checksum: int = 0

    def following(self) -> "Span":
        """The empty span that starts where this one ends."""
        return Span(self.holds_labels, self.partition, self.topic_id, self.end, self.end)

    def up_to(self, end: int, records: int, checksum: int) -> "Span":
        return Span(*self[:4], end, records, checksum)


class Slice(NamedTuple):
    """The records of one span."""

    holds_labels: bool
    partition: Partition
    records: list[Record]


class TopicSpans(BaseModel):
    """One topic's spans, as an entry stores them."""

    name: str
    id: str
    holds_labels: bool
    partitions: dict[int, tuple[int, int, int, int]]
    """Each partition's start, end, records and checksum."""


class Server(BaseModel):
    """The model that answered a batch, and its counts after that."""

    model: str
    fingerprint: str
    upgrades: Upgrades = ()
    counts: dict[str, int | float]


class _Versioned(BaseModel):
    """What an entry of any version has."""

    version: int = ENTRY_VERSION


class Entry(_Versioned):
    """One batch of one shard. It is committed in one transaction with the batch's predictions."""

    fold_version: int
    pipeline: str
    shards: int
    number: int
    written_at: int = Field(
        validation_alias=AliasChoices("clock", "written_at"), serialization_alias="clock"
    )
    """Milliseconds since 1970."""
    topics: list[TopicSpans]
    """Every partition that the shard has ever read, so one entry tells where the next starts."""
    lost: list[str] = []
    """Input that was gone before it was read, and that an operator agreed to skip."""
    skipped: list[str] = []
    """Ranges of offsets that `--skip` left out. The spans neither count nor checksum them."""
    schemas: dict[str, str] = {}
    """For each schema id in its records, the recorded schema's digest or the kind of rejection.

    A record that names any other is not decoded, as in every entry of version 1.
    """
    lessons: list[int] = []
    """With shards: how many batches of each one's lessons this shard has taken or taught by now.

    Those that this entry takes are learned before its input, shard by shard.
    """
    lessons_lost: dict[int, int] = {}
    """By shard, the batch from which it takes them, since those before were gone."""
    served_by: Server | None = None
    """None in the entries that a replay writes before any model has served."""

    @cached_property
    def spans(self) -> list[Span]:
        """In the order that breaks ties in time."""
        return sorted(
            Span(topic.holds_labels, Partition(topic.name, number), topic.id, *numbers)
            for topic in self.topics
            for number, numbers in topic.partitions.items()
        )

    @property
    def ends(self) -> dict[Partition, int]:
        return {span.partition: span.end for span in self.spans}

    @property
    def records(self) -> int:
        return sum(span.records for span in self.spans)

    @property
    def serving_model(self) -> str | None:
        return self.served_by.model if self.served_by else None

    def encode(self) -> bytes:
        empty = {key for key in _OPTIONAL_KEYS if not getattr(self, key)}
        return self.model_dump_json(by_alias=True, exclude=empty).encode()

    @staticmethod
    def decode(value: bytes | None, place: str) -> "Entry":
        try:
            entry = Entry.model_validate_json(value or b"")
        except ValidationError:
            check_version(place, "journal format", _version_of(value or b""), ENTRY_VERSION)
            raise SnowstreamError(
                f"{place} is not a journal entry: something else writes to that topic. Stop it, "
                "choose a new `name`, and bring the model over with `replay --from`."
            ) from None
        check_version(place, "journal format", entry.version, ENTRY_VERSION)
        return entry


def _version_of(value: bytes) -> int:
    try:
        return _Versioned.model_validate_json(value).version
    except ValidationError:
        return ENTRY_VERSION


def by_topic(spans: Iterable[Span]) -> list[TopicSpans]:
    groups = groupby(sorted(spans), lambda x: (x.partition.topic, x.topic_id, x.holds_labels))
    return [
        TopicSpans(
            name=name,
            id=topic_id,
            holds_labels=holds_labels,
            partitions={span.partition.number: span[3:] for span in group},
        )
        for (name, topic_id, holds_labels), group in groups
    ]
