"""A journal entry: which records one batch held, and who answered them."""

from collections.abc import Iterable
from functools import cached_property
from itertools import groupby
from typing import NamedTuple

from pydantic import BaseModel, ValidationError

from snowstream.brokers.interface import Partition
from snowstream.errors import SnowstreamError, UsageError

ENTRY_VERSION = 1

# Covers the feature rules, the arithmetic and the limits: all that decides what a model becomes.
FOLD_VERSION = 1


class Span(NamedTuple):
    """The offsets from `start` up to `end` of one partition."""

    holds_labels: bool
    partition: Partition
    topic_id: str
    start: int
    end: int
    records: int = 0
    checksum: int = 0


class TopicSpans(BaseModel):
    name: str
    id: str
    holds_labels: bool
    partitions: dict[int, tuple[int, int, int, int]]
    """Each partition's start, end, records and checksum."""


class Server(BaseModel):
    model: str
    fingerprint: str
    counts: dict[str, int | float]


class _Versioned(BaseModel):
    version: int = ENTRY_VERSION


class Entry(_Versioned):
    fold_version: int = FOLD_VERSION
    pipeline: str
    shards: int
    number: int
    clock: int
    topics: list[TopicSpans]
    """Every partition that the shard has ever read, so one entry tells where the next starts."""
    lost: list[str] = []
    """Input that was gone before it was read, and that an operator agreed to skip."""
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

    def encode(self) -> bytes:
        return self.model_dump_json().encode()

    @staticmethod
    def decode(value: bytes | None, place: str) -> "Entry":
        try:
            entry = Entry.model_validate_json(value or b"")
        except ValidationError:
            _check_version(_version_of(value or b""), place)
            raise SnowstreamError(
                f"{place} is not a journal entry: something else writes to that topic. Stop it, "
                "choose a new `name`, and bring the model over with `replay --from`."
            ) from None
        _check_version(entry.version, place)
        return entry


def _version_of(value: bytes) -> int:
    try:
        return _Versioned.model_validate_json(value).version
    except ValidationError:
        return ENTRY_VERSION


def _check_version(version: int, place: str) -> None:
    if version != ENTRY_VERSION:
        raise UsageError(
            f"{place} has journal format {version}, and this snowstream reads format "
            f"{ENTRY_VERSION}. Upgrade snowstream to the release that wrote it."
        )


def by_topic(spans: Iterable[Span]) -> list[TopicSpans]:
    groups = groupby(sorted(spans), lambda span: (span.partition.topic, span.topic_id, span[0]))
    return [
        TopicSpans(
            name=name,
            id=topic_id,
            holds_labels=holds_labels,
            partitions={span.partition.number: span[3:] for span in group},
        )
        for (name, topic_id, holds_labels), group in groups
    ]
