"""Carries batches of lessons between the shards of a model, in one process and through the topic.

The owner of a shard writes each batch in its entry's transaction. A model that did not serve the
entry sends its own afterwards, perhaps more than once. That is harmless, since every copy is the
same, but it must be in the topic before a snapshot says that it was taught.
"""

from dataclasses import dataclass, field

from snowstream.brokers.interface import (
    CorruptBatch,
    OffsetGone,
    Outgoing,
    Partition,
    Reader,
    Record,
)
from snowstream.journal.lessons import LessonBatch, Part, lessons_topic
from snowstream.journal.pipeline import Pipeline

# Lessons that one shard has fetched ahead. It is shared among the other shards.
MAX_WAITING_BYTES = 64 << 20

# What Python needs for a batch beside its bytes.
BATCH_OVERHEAD = 400

# The topic may have been made again, which a reader does not notice.
RECHECK_SECONDS = 5.0


class Exchange:
    """The lessons that this process's shards teach: each is offered to the others, and sent."""

    def __init__(self, pipeline: Pipeline, *, stores: bool = True) -> None:
        """Unless it `stores`, nothing is written, so its models must not be saved."""
        self._pipeline, self.stores = pipeline, stores
        self.inboxes: list[Inbox] = []
        self._unsent: list[Outgoing] = []
        self.unsent_bytes = 0

    def pass_on(self, key: bytes, batch: LessonBatch, *, is_stored: bool) -> None:
        if self.stores and not is_stored:
            self._unsent += batch.records(key)
            self.unsent_bytes += _size_of(batch)
        for inbox in self.inboxes:
            inbox.offer(key, batch)

    def flush(self) -> None:
        if self._unsent:
            self._pipeline.broker.send(self._pipeline.config.topic_names.lessons, self._unsent)
            self._unsent, self.unsent_bytes = [], 0


@dataclass
class Sender:
    """What an inbox has of one other shard."""

    taken: int
    """The number of the first batch that is still needed."""
    position: int
    batches: dict[int, LessonBatch] = field(default_factory=dict)
    parts: dict[int, dict[int, bytes]] = field(default_factory=dict)
    offsets: dict[int, int] = field(default_factory=dict)
    """Where each batch that is still needed was first met in the topic."""
    size: int = 0
    lessons: int = 0
    newest: int = -1
    """Of the numbers met in the topic. A first copy follows those of all earlier batches."""
    at_end: bool = False
    has_lost_records: bool = False
    """Records went unread, and no later one has shown yet whether any was needed."""

    def add(self, batch: LessonBatch) -> None:
        if batch.number >= self.taken and batch.number not in self.batches:
            self.batches[batch.number] = batch
            self.size, self.lessons = self.size + _size_of(batch), self.lessons + batch.size

    def read(self, part: Part, offset: int) -> None:
        number = part.batch.number
        self.newest, self.has_lost_records = max(self.newest, number), False
        if number >= self.taken:
            self.offsets.setdefault(number, offset)
            parts = self.parts.setdefault(number, {})
            parts[part.place] = part.batch.packed
            if len(parts) == part.parts:
                del self.parts[number]
                packed = b"".join(parts[place] for place in range(part.parts))
                self.add(part.batch._replace(packed=packed))

    def drop_before(self, number: int) -> None:
        for old in range(self.taken, number):
            self.offsets.pop(old, None)
            self.parts.pop(old, None)
            if batch := self.batches.pop(old, None):
                self.size, self.lessons = self.size - _size_of(batch), self.lessons - batch.size
        self.taken = max(self.taken, number)

    @property
    def offset(self) -> int:
        """From where another inbox would find all that this one still needs."""
        return next(iter(self.offsets.values()), self.position)


class Inbox:
    """The batches under one key that have come from other shards, and are not yet learned."""

    def __init__(
        self,
        pipeline: Pipeline,
        exchange: Exchange,
        key: bytes,
        topic_id: str,
        senders: dict[int, Sender],
    ) -> None:
        self._pipeline, self._exchange, self._key = pipeline, exchange, key
        self._topic = pipeline.config.topic_names.lessons
        self.topic_id, self.senders = topic_id, senders
        self._reader: Reader | None = None
        self._checked_at = float("-inf")
        exchange.inboxes.append(self)

    def offer(self, key: bytes, batch: LessonBatch) -> None:
        """One that finds no room is read from the topic later."""
        sender = self.senders.get(batch.shard)
        if sender and key == self._key and not (self._is_full(sender) and self._exchange.stores):
            sender.add(batch)

    def poll(self, timeout: float, needed: int | None = None) -> None:
        """The shard that is `needed` is fetched even when its share is full."""
        if (reader := self._checked_reader()) is None:
            self._pipeline.clock.sleep(timeout)
            return
        reader.pause(
            [
                Partition(self._topic, shard)
                for shard, sender in self.senders.items()
                if self._is_full(sender) and shard != needed and sender.taken in sender.batches
            ]
        )
        try:
            fetches = reader.poll(timeout)
        except OffsetGone:
            self._close_reader()
            return
        except CorruptBatch as batch:
            reader.seek({batch.partition: batch.end})
            sender = self.senders[batch.partition.number]
            sender.position, sender.has_lost_records = batch.end, True
            return
        for partition, fetched in fetches.items():
            sender = self.senders[partition.number]
            self._read(partition, sender, fetched.records)
            sender.position, sender.at_end = fetched.position, fetched.at_end

    def has_read_all(self) -> bool:
        """It asks the broker."""
        partitions = {Partition(self._topic, n): sender for n, sender in self.senders.items()}
        ends = self._pipeline.broker.end_offsets(partitions)
        return all(sender.position >= ends[key] for key, sender in partitions.items())

    def close(self) -> None:
        if self in self._exchange.inboxes:
            self._exchange.inboxes.remove(self)
        self._close_reader()

    def _read(self, partition: Partition, sender: Sender, records: list[Record]) -> None:
        for record in records:
            if record.key == self._key:
                place = f"{partition}/{record.offset}"
                part = Part.decode(partition.number, record.value or b"", place)
                sender.read(part, record.offset)

    def _is_full(self, sender: Sender) -> bool:
        return sender.size >= MAX_WAITING_BYTES // len(self.senders)

    def _checked_reader(self) -> Reader | None:
        """None while there is no topic."""
        now = self._pipeline.clock.monotonic()
        if self._reader and now - self._checked_at < RECHECK_SECONDS:
            return self._reader
        topic, self._checked_at = lessons_topic(self._pipeline), now
        if topic is None or (self.topic_id and topic.id != self.topic_id):
            self._close_reader()
            for sender in self.senders.values():
                sender.position, sender.offsets = 0, {}
                sender.has_lost_records = sender.at_end = True
        if topic and self._reader is None:
            self._open_reader()
            self.topic_id = topic.id
        return self._reader

    def _open_reader(self) -> None:
        broker = self._pipeline.broker
        senders = {Partition(self._topic, n): sender for n, sender in self.senders.items()}
        first, ends = broker.first_offsets(senders), broker.end_offsets(senders, committed=False)
        for key, sender in senders.items():
            sender.at_end = False
            if not first[key] <= sender.position <= ends[key]:
                sender.position, sender.offsets, sender.has_lost_records = first[key], {}, True
        reader = broker.reader()
        try:
            reader.seek({key: sender.position for key, sender in senders.items()})
        except BaseException:
            reader.close()
            raise
        self._reader = reader

    def _close_reader(self) -> None:
        reader, self._reader = self._reader, None
        if reader:
            reader.close()


def _size_of(batch: LessonBatch) -> int:
    return len(batch.packed) + BATCH_OVERHEAD
