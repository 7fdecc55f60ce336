"""One snapshot file: a header that can be read alone, compressed sections, and a checksum.

    magic, version, header's length, CRC-32 of those and of the header
    header                    JSON, which also names the sections
    body                      one zstd frame of pieces: section number, length, bytes; 255 ends it
    SHA-256                   of all that comes before

Integers are little-endian.
"""

import hashlib
import io
import struct
import zlib
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import BinaryIO

import zstandard

from snowstream.errors import UsageError
from snowstream.formats import check_version

FORMAT_VERSION = 2
MAGIC = b"snowstream model"

_PREAMBLE = struct.Struct("<16sII")
_HEADER_CRC = struct.Struct("<I")
_PIECE = struct.Struct("<BQ")
_END = (255, 0)
_CHECKSUM_BYTES = hashlib.sha256().digest_size
_BLOCK_BYTES = 1 << 20

# A header holds settings and one journal entry, so a longer one is damage.
MAX_HEADER_BYTES = 64 << 20

Section = Iterable[bytes | memoryview]


class Damaged(UsageError):
    """The file is not a whole snapshot."""

    def __init__(self, name: object, cause: str) -> None:
        super().__init__(f"{name} is not a usable snapshot: {cause}.")


def encode(header: bytes, sections: Iterable[Section]) -> Iterator[bytes]:
    checksum = hashlib.sha256()
    for block in _encode_contents(header, sections):
        checksum.update(block)
        yield block
    yield checksum.digest()


def _encode_contents(header: bytes, sections: Iterable[Section]) -> Iterator[bytes]:
    preamble = _PREAMBLE.pack(MAGIC, FORMAT_VERSION, len(header))
    yield preamble + _HEADER_CRC.pack(zlib.crc32(preamble + header)) + header
    compressor = zstandard.ZstdCompressor(level=1, threads=2).compressobj()
    for number, section in enumerate(sections):
        for piece in section:
            view = memoryview(piece).cast("B") if len(piece) else memoryview(b"")
            yield compressor.compress(_PIECE.pack(number, len(view)))
            for start in range(0, len(view), _BLOCK_BYTES):
                yield compressor.compress(view[start : start + _BLOCK_BYTES])
    yield compressor.compress(_PIECE.pack(*_END)) + compressor.flush()


def read_header(stream: BinaryIO, name: object) -> tuple[int, bytes]:
    """The format's version, and the header."""
    preamble, crc = stream.read(_PREAMBLE.size), stream.read(_HEADER_CRC.size)
    if not preamble.startswith(MAGIC) or len(crc) < _HEADER_CRC.size:
        raise Damaged(name, "it does not begin as one. `train --out` and `run` write snapshots")
    _, version, length = _PREAMBLE.unpack(preamble)
    header = stream.read(min(length, MAX_HEADER_BYTES))
    if _HEADER_CRC.pack(zlib.crc32(preamble + header)) != crc:
        raise Damaged(name, "its header is cut short or altered")
    check_version(name, "snapshot format", version, FORMAT_VERSION)
    return version, header


def read_sections(stream: BinaryIO, names: Sequence[str], name: object) -> dict[str, bytearray]:
    """Call it after `read_header`."""
    sections: defaultdict[int, bytearray] = defaultdict(bytearray)
    for number, block in read_blocks(stream, name):
        sections[number] += block
    return {section: sections[number] for number, section in enumerate(names)}


def read_blocks(stream: BinaryIO, name: object) -> Iterator[tuple[int, bytes]]:
    """Each with its section's number. Nothing is decompressed before the checksum holds."""
    body_start = stream.tell()
    _verify(stream, name)
    stream.seek(body_start)
    body = zstandard.ZstdDecompressor().stream_reader(stream, closefd=False)
    try:
        while (piece := _PIECE.unpack(body.read(_PIECE.size))) != _END:
            number, length = piece
            while length and (block := body.read(min(length, _BLOCK_BYTES))):
                yield number, block
                length -= len(block)
    except (zstandard.ZstdError, struct.error):
        raise Damaged(name, "its body cannot be unpacked") from None


def _verify(stream: BinaryIO, name: object) -> None:
    remaining = stream.seek(0, io.SEEK_END) - _CHECKSUM_BYTES
    stream.seek(0)
    checksum = hashlib.sha256()
    while remaining > 0 and (block := stream.read(min(remaining, _BLOCK_BYTES))):
        checksum.update(block)
        remaining -= len(block)
    if stream.read() != checksum.digest():
        raise Damaged(name, "it is cut short or altered")
