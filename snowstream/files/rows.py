"""What every file format gives."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from pydantic_core import PydanticSerializationError, to_json

from snowstream.messages.limits import MAX_MESSAGE_BYTES

# A chunk is small enough to stay in the CPU's cache, and large enough to spread a call's cost.
CHUNK_BYTES = 256 * 1024

TOO_LONG = f"it is longer than {MAX_MESSAGE_BYTES:,} bytes, the limit for a message"
NOT_UTF8 = "it has a byte that is not text in the file's encoding. See --encoding"

# A row's line, and its message or the reason why it makes none.
Row = tuple[int, bytes | str]


class Rows(NamedTuple):
    """A chunk of a file: its messages, and the rows that make none."""

    values: list[bytes]
    """Encoded messages. A reader may still reject one."""

    lines: Sequence[int]
    """The line on which each message starts; in MessagePack or Parquet, its number."""

    bad: list[tuple[int, str]]
    """The line of each row that makes no message, and why."""

    fraction_read: float | None = None
    """How much of the file has been read; None for a pipe."""


class DamagedFile(Exception):
    """The rest of the file cannot be read. The text says why; the caller adds the file's name."""


def encode(fields: dict[str, object]) -> bytes | str:
    """A row's message, or the reason why it makes none."""
    try:
        return to_json(fields)
    except PydanticSerializationError as error:
        return NOT_UTF8 if "surrogate" in str(error) else "its lists are nested too deeply"


def in_chunks(rows: Iterable[Row]) -> Iterator[Rows]:
    """Gathers rows. Those before any damage are given before it is raised."""
    chunk: list[Row] = []
    size = 0
    try:
        for row in rows:
            chunk.append(row)
            size += len(row[1])
            if size >= CHUNK_BYTES:
                yield as_chunk(chunk)
                chunk, size = [], 0
    except Exception:
        yield as_chunk(chunk)
        raise
    yield as_chunk(chunk)


def as_chunk(rows: list[Row]) -> Rows:
    return Rows(
        values=[value for _, value in rows if isinstance(value, bytes)],
        lines=[line for line, value in rows if isinstance(value, bytes)],
        bad=[(line, reason) for line, reason in rows if isinstance(reason, str)],
    )
