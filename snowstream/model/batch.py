"""What goes into the fold, and what comes out."""

from dataclasses import dataclass, field
from typing import NamedTuple

from snowstream.brokers.interface import Outgoing, Partition, Record
from snowstream.messages.writer import PredictionWriter


class Run(NamedTuple):
    """Consecutive records of one partition."""

    holds_labels: bool
    partition: Partition
    records: list[Record]


class Rejection(NamedTuple):
    source: str
    offset: int
    """In a file, the line."""
    kind: str
    reason: str
    key: bytes | None
    value: bytes


@dataclass
class Answers:
    """Collects a batch's output. With no writer, only its rejections."""

    writer: PredictionWriter | None = None
    predictions: list[Outgoing] = field(default_factory=list)
    rejections: list[Rejection] = field(default_factory=list)
