"""`--skip`: the way past a record that fails in the fold, or a batch that the broker corrupted."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from snowstream.brokers.interface import CorruptBatch, Partition, Record
from snowstream.errors import SnowstreamError, UsageError
from snowstream.journal.entry import Entry
from snowstream.journal.pipeline import Pipeline


class OffsetRange(NamedTuple):
    """The offsets from `start` up to `end` of one partition. Users write the first and the last.

    >>> OffsetRange.parse("tickets/0/7-9")
    OffsetRange(partition=Partition(topic='tickets', number=0), start=7, end=10)
    >>> print(OffsetRange.parse("tickets/0/7"))
    tickets/0/7
    """

    partition: Partition
    start: int
    end: int

    @staticmethod
    def parse(text: str) -> "OffsetRange":
        match = re.fullmatch(r"([\w.-]+)/(\d{1,9})/(\d{1,19})(?:-(\d{1,19}))?", text, re.ASCII)
        if match is None:
            raise ValueError(
                "expected TOPIC/PARTITION/OFFSET or TOPIC/PARTITION/FIRST-LAST, such as tickets/0/7"
            )
        if int(last := match[4] or match[3]) < int(match[3]):
            raise ValueError("expected the first offset before the last, such as tickets/0/7-9")
        return OffsetRange(Partition(match[1], int(match[2])), int(match[3]), int(last) + 1)

    def __str__(self) -> str:
        last = f"-{self.end - 1}" if self.end - self.start > 1 else ""
        return f"{self.partition}/{self.start}{last}"

    def overlaps(self, partition: Partition, start: int, end: int) -> bool:
        return partition == self.partition and max(start, self.start) < min(end, self.end)

    def lies_before(self, entry: Entry | None) -> bool:
        """Whether any of it comes before the end of this entry."""
        return entry is not None and self.start < entry.ends.get(self.partition, 0)

    def covers(self, batch: CorruptBatch) -> bool:
        is_within = self.start <= batch.start and batch.end <= self.end
        return batch.partition == self.partition and is_within


class Blocked(SnowstreamError):
    """Input that no entry covers yet cannot be got past."""

    def __init__(self, cause: SnowstreamError, offsets: object) -> None:
        super().__init__(
            f"{cause} Nothing was skipped. To go on without it, run this command once with "
            f"`--skip {offsets}`: that goes into the journal, and all replicas skip alike."
        )


def split_skipped(
    partition: Partition, records: list[Record], skipped: Sequence[OffsetRange]
) -> tuple[list[Record], list[Record]]:
    """The records that are kept, and those that are skipped."""
    if not skipped:
        return records, []
    parts: tuple[list[Record], list[Record]] = [], []
    for record in records:
        is_skipped = any(s.overlaps(partition, record.offset, record.offset + 1) for s in skipped)
        parts[is_skipped].append(record)
    return parts


def check_skips(skip: Sequence[OffsetRange], pipeline: Pipeline) -> None:
    """Only input that is there can be skipped, so a slip cannot cost what comes later."""
    inputs = pipeline.config.topic_names.inputs
    ends = pipeline.watermarks().ends if skip else {}
    for offsets in skip:
        if offsets.partition.topic not in inputs or offsets.partition not in ends:
            raise UsageError(
                f"--skip {offsets}: expected a partition of an input topic: {', '.join(inputs)}."
            )
        if offsets.end > (end := ends[offsets.partition]):
            raise UsageError(f"--skip {offsets}: {offsets.partition} ends before offset {end}.")
