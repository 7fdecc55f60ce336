"""The frame around a network's stored state: a version, sections, and a checksum.

A section is its length and then its bytes. Numbers are little-endian.
"""

import json
import struct
import zlib
from collections.abc import Iterable, Iterator
from typing import Annotated, Any

from pydantic import BaseModel, Field, ValidationError

from snowstream.learner.settings import LIMIT_KEYS, MAX_LABELS, NetworkSettings

VERSION = 1

# What a message may bring.
MAX_VECTOR_LENGTH = 8192

_SIGNATURE = b"snownet" + bytes([VERSION])
_LENGTH = struct.Struct("<Q")
_CHECKSUM = struct.Struct("<I")

Whole = Annotated[int, Field(ge=0, lt=2**64)]
VectorLength = Annotated[int, Field(ge=1, le=MAX_VECTOR_LENGTH)]


class Outline(BaseModel):
    """What gives the size of every array in the state."""

    learned: Whole
    labels: list[str] = Field(max_length=MAX_LABELS)
    vectors: list[tuple[str, Whole, VectorLength, Whole]]  # Path, key, length and stamp.

    def encode(self) -> bytes:
        return json.dumps([getattr(self, key) for key in Outline.model_fields]).encode()

    @classmethod
    def decode(cls, section: bytes) -> "Outline":
        try:
            outline = cls(**dict(zip(cls.model_fields, json.loads(section), strict=True)))
        except (TypeError, RecursionError, ValidationError):
            raise ValueError("its outline is malformed") from None
        if len(set(outline.labels)) < len(outline.labels):
            raise ValueError("a label is repeated")
        return outline


def encode_rules(settings: NetworkSettings) -> bytes:
    """The settings that give the weights their meaning."""
    rules: dict[str, Any] = settings.model_dump(mode="json", exclude=set(LIMIT_KEYS))
    return json.dumps(rules, sort_keys=True).encode()


def write_sections(sections: Iterable[bytes]) -> Iterator[bytes]:
    yield _SIGNATURE
    checksum = zlib.crc32(_SIGNATURE)
    for section in sections:
        for piece in (_LENGTH.pack(len(section)), section):
            checksum = zlib.crc32(piece, checksum)
            yield piece
    yield _CHECKSUM.pack(checksum)


class SectionReader:
    """Copies one section at a time out of the state."""

    def __init__(self, state: bytes | memoryview) -> None:
        view = memoryview(state).cast("B")
        body, checksum = view[: -_CHECKSUM.size], view[-_CHECKSUM.size :]
        if body[: len(_SIGNATURE)] != _SIGNATURE:
            raise ValueError(f"it does not start as a network of version {VERSION} does")
        if checksum != _CHECKSUM.pack(zlib.crc32(body)):
            raise ValueError("its checksum is wrong")
        self.rest = body[len(_SIGNATURE) :]

    def read(self) -> bytes:
        (length,) = _LENGTH.unpack(self._take(_LENGTH.size))
        return bytes(self._take(length))

    def _take(self, length: int) -> memoryview:
        if length > len(self.rest):
            raise ValueError("it is cut short")
        taken, self.rest = self.rest[:length], self.rest[length:]
        return taken
