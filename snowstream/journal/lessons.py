"""The lessons topic, through which the shards of one model teach each other.

Each entry that holds input yields one numbered batch of lessons, perhaps an empty one. An entry
says how many batches of each other shard are learned before its input, but not what is in them.
Every model makes its own, under its own settings and its own record key. So a shadow or a replay
owes nothing to the model that served: not its fields, its labels, or the people that it kept.
"""

import struct
from typing import NamedTuple

import msgpack

from snowstream.brokers.interface import Outgoing, Topic
from snowstream.errors import SnowstreamError, UsageError
from snowstream.formats import check_version
from snowstream.journal.pipeline import Pipeline, longest_retention
from snowstream.model.answers import Lesson
from snowstream.model.model import Model

LESSONS_VERSION = 1

# A batch is sent in parts, each well within Kafka's default limit on a message.
PART_BYTES = 256 << 10
MAX_PART_RECORD_BYTES = PART_BYTES + 1024  # With its key, its header and Kafka's framing.

_PART_HEADER = struct.Struct("<BQIIIqq")


class LessonBatch(NamedTuple):
    """What one entry of one shard taught."""

    shard: int
    number: int
    size: int
    """How many lessons it holds."""
    times: tuple[int, int]
    """The first and the latest stream time of its shard by then."""
    packed: bytes

    @staticmethod
    def of(model: Model, number: int, lessons: list[Lesson]) -> "LessonBatch":
        times = model.fold.first_time, model.fold.stream_time
        packed = msgpack.packb(lessons)
        return LessonBatch(model.position.shard, number, len(lessons), times, packed)

    def lessons(self) -> tuple[Lesson, ...]:
        lessons: tuple[Lesson, ...] = msgpack.unpackb(self.packed, use_list=False)
        return lessons

    def records(self, key: bytes) -> list[Outgoing]:
        starts = range(0, len(self.packed), PART_BYTES)
        return [
            Outgoing(
                key,
                _PART_HEADER.pack(
                    LESSONS_VERSION, self.number, index, len(starts), self.size, *self.times
                )
                + self.packed[start : start + PART_BYTES],
                partition=self.shard,
            )
            for index, start in enumerate(starts)
        ]


class Part(NamedTuple):
    """One record of the topic. Its `batch` has only this record's share of the bytes."""

    batch: LessonBatch
    place: int
    parts: int

    @staticmethod
    def decode(shard: int, value: bytes, place: str) -> "Part":
        if value:
            check_version(place, "lessons format", value[0], LESSONS_VERSION)
        if len(value) < _PART_HEADER.size:
            raise SnowstreamError(
                f"{place} holds no lessons: something else writes to that topic. Stop it, and "
                "delete the topic's records up to that one."
            )
        _, number, index, parts, size, first, latest = _PART_HEADER.unpack_from(value)
        share = value[_PART_HEADER.size :]
        return Part(LessonBatch(shard, number, size, (first, latest), share), index, parts)


def key_of(model: Model) -> bytes:
    return f"{model.position.pipeline}/{model.lineage.lessons_key or model.name}".encode()


def taken_by(model: Model) -> list[int]:
    return list(model.position.lessons.taken) or [0] * model.position.shards


def prepare_lessons_topic(pipeline: Pipeline) -> None:
    """Lessons are kept as long as the input that they were made from. One shard needs none."""
    names, broker = pipeline.config.topic_names, pipeline.broker
    if pipeline.shards == 1:
        return
    if lessons_topic(pipeline) is None:
        settings = {
            "cleanup.policy": "delete",
            "retention.ms": str(longest_retention(broker, names.inputs) or -1),
            "retention.bytes": "-1",
        }
        broker.create_topic(
            names.lessons, pipeline.shards, settings, copies=pipeline.config.topics.replication
        )
    _check_topic(pipeline)


def _check_topic(pipeline: Pipeline) -> None:
    name, topic = pipeline.config.topic_names.lessons, lessons_topic(pipeline)
    if topic is None:
        return
    policy = pipeline.broker.policy(name)
    if topic.partition_count < pipeline.shards:
        advice = f"a partition for each shard. Raise their number to {pipeline.shards}"
    elif policy.compacted:
        advice = "every record. Set its cleanup.policy to delete"
    elif policy.max_message_bytes < MAX_PART_RECORD_BYTES:
        advice = f"larger messages. Set its max.message.bytes to {MAX_PART_RECORD_BYTES} or more"
    else:
        return
    raise UsageError(f"The topic {name} needs {advice}.")


def lessons_topic(pipeline: Pipeline) -> Topic | None:
    name = pipeline.config.topic_names.lessons
    return pipeline.topics([name]).get(name)
