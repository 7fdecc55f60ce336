"""Records that have been fetched and not yet folded, for each input partition."""

from bisect import bisect_left
from collections.abc import Collection
from dataclasses import dataclass, field
from operator import attrgetter

from snowstream.brokers.interface import Broker, CorruptBatch, Partition, Record
from snowstream.brokers.records import memory_size

# A batch must commit well within the transaction timeout. The rest waits.
MAX_BATCH_RECORDS = 20_000
MAX_BATCH_BYTES = 16 << 20

# Shared among the partitions; one that has its share is not fetched.
MAX_BUFFERED_BYTES = 128 << 20


@dataclass
class Buffer:
    """All the committed records from `start` up to `position`."""

    topic_id: str
    start: int
    position: int
    records: list[Record] = field(default_factory=list)
    size: int = 0
    at_end: bool = False
    corrupt: CorruptBatch | None = None
    """What lies at `position`. It matters only once those records are needed."""

    def count_below(self, offset: int) -> int:
        return bisect_left(self.records, offset, key=attrgetter("offset"))

    def take(self, count: int) -> list[Record]:
        """Moves `start` past the records, and past any markers that follow them."""
        taken = self.records[:count]
        del self.records[:count]
        self.size = self.size - memory_size(taken) if self.records else 0
        self.start = self.records[0].offset if self.records else self.position
        return taken


class Buffers(dict[Partition, Buffer]):
    """A reader, and what it has fetched ahead of each partition."""

    def __init__(self, broker: Broker, *, headers: bool = False) -> None:
        self._reader = broker.reader(headers=headers)

    def seek(self, partition: Partition, topic_id: str, offset: int) -> None:
        self._reader.seek({partition: offset})
        self[partition] = Buffer(topic_id, offset, offset)

    def is_full(self, buffer: Buffer) -> bool:
        return buffer.size >= min(MAX_BUFFERED_BYTES // len(self), MAX_BATCH_BYTES)

    def poll(self, timeout: float, needed: Collection[Partition] = ()) -> Collection[Partition]:
        """Returns the partitions that moved. The needed ones are fetched even when full."""
        self._reader.pause(
            [
                key
                for key, buffer in self.items()
                if buffer.corrupt or (key not in needed and self.is_full(buffer))
            ]
        )
        try:
            fetches = self._reader.poll(timeout)
        except CorruptBatch as batch:
            self[batch.partition].corrupt = batch
            return [batch.partition]
        for partition, fetched in fetches.items():
            buffer = self[partition]
            buffer.records += fetched.records
            buffer.size += memory_size(fetched.records)
            buffer.position, buffer.at_end = fetched.position, fetched.at_end
        return fetches.keys()

    def pass_over(self, batch: CorruptBatch) -> None:
        self._reader.seek({batch.partition: batch.end})
        buffer = self[batch.partition]
        buffer.position, buffer.corrupt = batch.end, None

    def close(self) -> None:
        self._reader.close()
