"""Opens a file, and tells its format by its name or else by how it starts."""

import gzip
import os
import re
import stat
import sys
import zlib
from codecs import BOM_UTF8, BOM_UTF16_BE, BOM_UTF16_LE
from collections.abc import Iterator
from contextlib import ExitStack
from io import BufferedReader, RawIOBase
from pathlib import Path
from typing import cast

from snowstream.errors import UsageError
from snowstream.files.json_files import read_json_items, read_json_lines
from snowstream.files.msgpack_files import ARRAY_STARTS, MAP_STARTS, read_msgpack
from snowstream.files.rows import DamagedFile, Rows, in_chunks
from snowstream.files.sparse import parse_libsvm, parse_snow, read_sparse
from snowstream.files.spellings import warn_of_disguised_fields
from snowstream.files.tables import read_table
from snowstream.messages.settings import InputSettings

STDIN = "-"

_HEAD_BYTES = 4096
_FORMAT_OF_SUFFIX = {
    **dict.fromkeys([".jsonl", ".ndjson", ".json"], "json"),
    **dict.fromkeys([".msgpack", ".mpk"], "msgpack"),
    **dict.fromkeys([".csv", ".tsv"], "table"),
    **dict.fromkeys([".libsvm", ".svm", ".svmlight"], "libsvm"),
    ".snow": "snow",
}
_FORMAT_OF_START = {
    re.compile(rb'\s*(\{|\[\s*[\]{])|(.*\n){1,3}\{"'): "json",
    re.compile(rb"\s*\d[-+\d.eE(),; \t]*(:[ \t]*([\r\n]|\Z)|(?<=.{1000})\Z)"): "snow",
    re.compile(rb"\s*(#.*\n\s*)*+[-+\d.]*+[ \t]++(qid|\d++):[-+\d.]"): "libsvm",
}
_SPREAD_JSON = re.compile(rb"\s*(\[|\{[ \t]*[\r\n]\s*\")")
_ADVICE_OF_START = {
    (BOM_UTF16_LE, BOM_UTF16_BE): "it is UTF-16. Save it as UTF-8.",
    (b"PK\x03\x04", b"\xd0\xcf\x11\xe0"): "it is a workbook or an archive. Save its table as CSV.",
    (b"PAR1\x15", b"Obj\x01"): "it is Parquet or Avro. Export it as JSON Lines or CSV.",
    (b"BZh91AY", b"\xfd7zXZ", b"\x28\xb5\x2f\xfd"): "only gzip is read. Unpack it first.",
}


def read_file(path: str, settings: InputSettings) -> Iterator[Rows]:
    """A file's rows, as messages for a reader with the same settings."""
    name = "standard input" if path == STDIN else path
    try:
        with ExitStack() as stack:
            raw = _stdin() if path == STDIN else stack.enter_context(Path(path).open("rb"))
            size = 0 if path == STDIN else _regular_size(raw.fileno())
            for rows in _read_stream(_unzipped(raw), path, settings):
                if rows.values or rows.bad:
                    yield rows._replace(fraction_read=min(raw.tell() / size, 1) if size else None)
    except DamagedFile as error:
        raise UsageError(f"{name}: {error}") from None
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise UsageError(f"{name}: the gzip data is damaged or cut short ({error}).") from None
    except OSError as error:
        raise UsageError(f"cannot read {name}: {error.strerror}.") from None


def format_of_name(path: str) -> str | None:
    return _FORMAT_OF_SUFFIX.get(Path(path.lower().removesuffix(".gz")).suffix)


def _stdin() -> BufferedReader:
    stream = sys.stdin.buffer
    return stream if isinstance(stream, BufferedReader) else BufferedReader(cast(RawIOBase, stream))


def _regular_size(descriptor: int) -> int:
    status = os.fstat(descriptor)
    return status.st_size if stat.S_ISREG(status.st_mode) else 0


def _unzipped(stream: BufferedReader) -> BufferedReader:
    is_gzip = stream.peek(1).startswith(b"\x1f")
    return cast(BufferedReader, gzip.GzipFile(fileobj=stream)) if is_gzip else stream


def _read_stream(stream: BufferedReader, path: str, settings: InputSettings) -> Iterator[Rows]:
    if stream.peek(_HEAD_BYTES).startswith(BOM_UTF8):
        stream.read(len(BOM_UTF8))
    head = stream.peek(_HEAD_BYTES)[:_HEAD_BYTES]
    for starts, advice in _ADVICE_OF_START.items():
        if head.startswith(starts):
            raise DamagedFile(advice)
    match format_of_name(path) or _format_of(head):
        case "json" if _SPREAD_JSON.match(head) and not _is_bad_first_line(head):
            return warn_of_disguised_fields(in_chunks(read_json_items(stream)), settings)
        case "json":
            return warn_of_disguised_fields(read_json_lines(stream), settings)
        case "msgpack":
            return in_chunks(read_msgpack(stream))
        case "snow":
            return in_chunks(read_sparse(stream, settings, parse_snow))
        case "libsvm":
            return in_chunks(read_sparse(stream, settings, parse_libsvm))
        case _:
            return in_chunks(read_table(stream, settings))


def _is_bad_first_line(head: bytes) -> bool:
    """Whether a leading '[' starts just one row of JSON Lines, and no array of objects."""
    return re.match(rb"\s*\[[^{\n]*\][ \t\r]*\n\s*\{", head) is not None


def _format_of(head: bytes) -> str:
    if head and _is_msgpack(head):
        return "msgpack"
    return next((name for start, name in _FORMAT_OF_START.items() if start.match(head)), "table")


def _is_msgpack(head: bytes) -> bool:
    # The starts of long maps and arrays are also those of a few rare letters in UTF-8.
    is_letter = head[0] >= 0xDC and head[:2].decode(errors="replace").isalpha()
    return head[0] in MAP_STARTS | ARRAY_STARTS and not is_letter
