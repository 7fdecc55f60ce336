"""What comes out of the fold."""

import traceback
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from snowstream.errors import SnowstreamError
from snowstream.messages.writer import PredictionWriter

# What one shard teaches the others; lessons.pyx has its parts.
Lesson = tuple[Any, ...]


class Rejection(NamedTuple):
    """A record that could not be used, and why."""

    source: str
    offset: int
    """In a file, the line."""
    kind: str
    reason: str
    key: bytes | None
    value: bytes
    headers: Sequence[tuple[str, bytes | None]] = ()


@dataclass
class Answers:
    """Collects a batch's output. With no writer, only its rejections."""

    writer: PredictionWriter | None = None
    predictions: list[bytes] = field(default_factory=list)
    keys: list[bytes | None] = field(default_factory=list)
    """The key of each prediction's input."""
    headers: list[tuple[tuple[str, bytes | None], ...]] = field(default_factory=list)
    """Those that each prediction takes over from its input."""
    rejections: list[Rejection] = field(default_factory=list)
    unlearned: list[Rejection] = field(default_factory=list)
    """Examples that were predicted, and whose labels could not be learned."""


class FoldFailed(SnowstreamError):
    """A fault in snowstream itself, at one record. The model is left half changed."""

    def __init__(self, place: str, cause: Exception) -> None:
        # The cause's own text could quote the message, which the log must not.
        frames = "".join(traceback.format_tb(cause.__traceback__))
        super().__init__(
            f"{frames}snowstream failed at {place} with {type(cause).__name__}. "
            "That is a fault of its own: please report the lines above."
        )
        self.place = place
