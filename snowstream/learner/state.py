"""The frame around a network's stored state: a version, named sections, and a checksum.

A section is one or more pieces, so that a large one is never in memory whole. Each piece is stored
as two blocks: its section's name, and its bytes. A block is its length and then its bytes. Numbers
are little-endian.

A migration edits `Sections`: it adds, drops or rewrites some by name. See version1.pyx.
"""

import json
import struct
import zlib
from collections.abc import Iterable, Iterator
from typing import Annotated

from pydantic import BaseModel, Field, ValidationError

from snowstream.learner.settings import MAX_LABELS

VERSION = 2

# What a message may bring.
MAX_VECTOR_LENGTH = 8192

_SIGNATURE = b"snownet"
_LENGTH = struct.Struct("<Q")
_CHECKSUM = struct.Struct("<I")

Whole = Annotated[int, Field(ge=0, lt=2**64)]
VectorLength = Annotated[int, Field(ge=1, le=MAX_VECTOR_LENGTH)]


class Outline(BaseModel):
    """What gives the size of every array in the state."""

    learned: Whole
    labels: list[str] = Field(max_length=MAX_LABELS)
    vectors: list[tuple[str, Whole, VectorLength, Whole]]  # Path, key, length, last learned.

    def encode(self) -> bytes:
        return json.dumps([getattr(self, key) for key in Outline.model_fields]).encode()

    @classmethod
    def decode(cls, section: memoryview) -> "Outline":
        try:
            values = json.loads(bytes(section))
            outline = cls(**dict(zip(cls.model_fields, values, strict=True)))
        except (TypeError, RecursionError, ValidationError):
            raise ValueError("its outline is malformed") from None
        if len(set(outline.labels)) < len(outline.labels):
            raise ValueError("a label is repeated")
        return outline


class Sections(dict[str, list[memoryview]]):
    """The pieces of each section, by its name. They are views into the state, not copies."""

    def take(self, name: str) -> list[memoryview]:
        """Removes a section, and returns its pieces."""
        if name not in self:
            raise ValueError(f"it lacks the section {name!r}, which these settings need")
        return self.pop(name)

    def take_one(self, name: str) -> memoryview:
        """The same for a section of one piece."""
        first, *others = self.take(name)
        if others:
            raise ValueError(f"its section {name!r} is repeated")
        return first

    def size(self) -> int:
        return sum(len(piece) for pieces in self.values() for piece in pieces)


def write_sections(sections: Iterable[tuple[str, Iterable[bytes]]]) -> Iterator[bytes]:
    start = _SIGNATURE + bytes([VERSION])
    yield start
    checksum = zlib.crc32(start)
    for name, pieces in sections:
        name_block = _LENGTH.pack(len(name)) + name.encode("ascii")
        for piece in pieces:
            for part in (name_block + _LENGTH.pack(len(piece)), piece):
                checksum = zlib.crc32(part, checksum)
                yield part
    yield _CHECKSUM.pack(checksum)


def unwrap(state: bytes | memoryview) -> tuple[int, memoryview]:
    """Checks the frame, and returns the state's version and its blocks' bytes."""
    view = memoryview(state).cast("B")
    checked, checksum = view[: -_CHECKSUM.size], view[-_CHECKSUM.size :]
    if len(checked) <= len(_SIGNATURE) or checked[: len(_SIGNATURE)] != _SIGNATURE:
        raise ValueError("it does not start as a network does")
    version = checked[len(_SIGNATURE)]
    if not 1 <= version <= VERSION:
        raise ValueError(f"it has version {version}, and this release reads 1 to {VERSION}")
    if checksum != _CHECKSUM.pack(zlib.crc32(checked)):
        raise ValueError("its checksum is wrong")
    return version, checked[len(_SIGNATURE) + 1 :]


def read_sections(body: memoryview) -> Sections:
    sections, reader = Sections(), BlockReader(body)
    while reader.rest:
        name = str(reader.read(), "ascii", "replace")
        sections.setdefault(name, []).append(reader.read())
    return sections


class BlockReader:
    """Reads one block after another, without copying."""

    def __init__(self, body: memoryview) -> None:
        self.rest = body

    def read(self) -> memoryview:
        (length,) = _LENGTH.unpack(self._take(_LENGTH.size))
        return self._take(length)

    def _take(self, length: int) -> memoryview:
        if length > len(self.rest):
            raise ValueError("it is cut short")
        taken, self.rest = self.rest[:length], self.rest[length:]
        return taken
