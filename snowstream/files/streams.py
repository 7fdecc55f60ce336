"""Blocks of bytes as a stream, so that a reader can look ahead or have its bytes changed."""

from collections.abc import Iterable, Iterator
from functools import partial
from io import BufferedReader, RawIOBase
from typing import Any

from snowstream.files.rows import CHUNK_BYTES


def blocks_of(stream: BufferedReader) -> Iterator[bytes]:
    """Gives what has come, and does not wait for a pipe to fill a block."""
    return iter(partial(stream.read1, CHUNK_BYTES), b"")


def stream_of(blocks: Iterable[bytes]) -> BufferedReader:
    return BufferedReader(_BlockStream(blocks))


class _BlockStream(RawIOBase):
    """A raw stream whose bytes come from an iterator of blocks."""

    def __init__(self, blocks: Iterable[bytes]) -> None:
        self._blocks = filter(None, blocks)
        self._rest = memoryview(b"")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        block = self._rest or memoryview(next(self._blocks, b""))
        size = min(len(block), len(buffer))
        buffer[:size], self._rest = block[:size], block[size:]
        return size
