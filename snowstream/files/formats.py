"""Opens a file, and tells its format by its name or else by how it starts."""

import gzip
import os
import re
import shutil
import stat
import sys
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, nullcontext
from importlib.util import find_spec
from io import BufferedReader, RawIOBase
from pathlib import Path
from typing import IO, cast

from snowstream.errors import UsageError
from snowstream.files.arff import read_arff
from snowstream.files.delimited import read_csv
from snowstream.files.encodings import as_utf8
from snowstream.files.fasttext import read_fasttext
from snowstream.files.json_files import read_json
from snowstream.files.msgpack_files import ARRAY_STARTS, MAP_STARTS, read_msgpack
from snowstream.files.options import NO_OPTIONS, STDIN, FileOptions, Format
from snowstream.files.rows import DamagedFile, Rows, in_chunks
from snowstream.files.sparse import parse_libsvm, parse_snow, read_sparse
from snowstream.files.spellings import warn_of_disguised_fields
from snowstream.files.vowpal import read_vowpal
from snowstream.messages.settings import InputSettings

_HEAD_BYTES = 4096
_FORMAT_OF_SUFFIX = {
    **dict.fromkeys([".jsonl", ".ndjson"], Format.JSONL),
    **dict.fromkeys([".msgpack", ".mpk"], Format.MSGPACK),
    **dict.fromkeys([".csv", ".tsv"], Format.CSV),
    **dict.fromkeys([".libsvm", ".svm", ".svmlight"], Format.LIBSVM),
    ".json": Format.JSON,
    ".arff": Format.ARFF,
    ".vw": Format.VW,
    ".snow": Format.SNOW,
}
# These outweigh a suffix. Many a program saves text under the name .xls, and the reverse.
_FORMAT_OF_SIGNATURE = {
    (b"PAR1\x15",): Format.PARQUET,
    (b"PK\x03\x04", b"\xd0\xcf\x11\xe0"): Format.EXCEL,
}
_FORMAT_OF_START = {
    re.compile(rb'\s*(\{|\[\s*[\]{])|(.*\n){1,3}\{"'): Format.JSON,
    re.compile(rb"\s*\d[-+\d.eE(),; \t]*(:[ \t]*([\r\n]|\Z)|(?<=.{1000})\Z)"): Format.SNOW,
    re.compile(rb"\s*(#.*\n\s*)*+[-+\d.]*+[ \t]++(qid|\d++):[-+\d.]"): Format.LIBSVM,
    re.compile(rb"\s*(%.*\n\s*)*+@relation\s", re.IGNORECASE): Format.ARFF,
    re.compile(rb"\s*(.*[ \t])?__label__\S"): Format.FASTTEXT,
    re.compile(rb"\s*[-+]?\d[\d.]*+( ++[^\s|]++){0,3} *(?<=\s)[^\s|]*+\|\S*+ "): Format.VW,
}
_ADVICE_OF_START = {
    (b"Obj\x01",): "it is an Avro file. Export it as Parquet, JSON Lines or CSV.",
    (b"BZh91AY", b"\xfd7zXZ", b"\x28\xb5\x2f\xfd"): "only gzip is read. Unpack it first.",
}
_LIBRARY_OF_FORMAT = {Format.PARQUET: "pyarrow", Format.EXCEL: "python_calamine"}
_FORMATS_OF_OPTION = {
    "encoding": set(Format) - {Format.MSGPACK, *_LIBRARY_OF_FORMAT},
    "separator": {Format.CSV},
    "columns": {Format.CSV, Format.EXCEL},
    "sheet": {Format.EXCEL},
}


def read_file(
    path: str, settings: InputSettings, options: FileOptions = NO_OPTIONS
) -> Iterator[Rows]:
    """A file's rows, as messages for a reader with the same settings."""
    name, place = "standard input" if path == STDIN else path, "before any row"
    try:
        with ExitStack() as stack:
            raw = stack.enter_context(open_input(path))
            size = 0 if path == STDIN else _regular_size(raw.fileno())
            stream = _unzipped(raw)
            format_ = options.format or _binary_format(stream, path) or format_of_name(path)
            if format_ in _LIBRARY_OF_FORMAT:
                _check_installed(format_)
                whole = raw if size and stream is raw else _copied(stream, stack)
                chunks = _read_whole(whole, format_, settings, options)
            else:
                chunks = _read_stream(stream, format_, settings, options)
            for rows in chunks:
                if rows.fraction_read is None and size:
                    rows = rows._replace(fraction_read=min(raw.tell() / size, 1))
                if rows.lines:
                    place = f"after line {rows.lines[-1]:,}"
                if rows.values or rows.bad:
                    yield rows
    except DamagedFile as error:
        raise UsageError(f"{name}: {error}") from None
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise UsageError(
            f"{name}: the gzip data is damaged or cut short {place} ({error})."
        ) from None
    except OSError as error:
        raise UsageError(f"cannot read {name}: {error.strerror}.") from None


def open_input(path: str) -> AbstractContextManager[BufferedReader]:
    """A file, or stdin, which stays open afterwards."""
    return nullcontext(_stdin()) if path == STDIN else Path(path).open("rb")


def format_of_name(path: str) -> Format | None:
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


def _binary_format(stream: BufferedReader, path: str) -> Format | None:
    head = stream.peek(_HEAD_BYTES)
    for starts, advice in _ADVICE_OF_START.items():
        if head.startswith(starts):
            raise DamagedFile(advice)
    if head and not format_of_name(path) and _is_msgpack(head):
        return Format.MSGPACK
    return next(
        (name for start, name in _FORMAT_OF_SIGNATURE.items() if head.startswith(start)), None
    )


def _is_msgpack(head: bytes) -> bool:
    # The starts of long maps and arrays are also those of a few rare letters in UTF-8.
    is_letter = head[0] >= 0xDC and head[:2].decode(errors="replace").isalpha()
    return head[0] in MAP_STARTS | ARRAY_STARTS and not is_letter


def _text_format(stream: BufferedReader, options: FileOptions) -> Format:
    if options.columns or options.separator:
        return Format.CSV
    head = stream.peek(_HEAD_BYTES)[:_HEAD_BYTES]
    return next((name for start, name in _FORMAT_OF_START.items() if start.match(head)), Format.CSV)


def _check_installed(format_: Format) -> None:
    if find_spec(library := _LIBRARY_OF_FORMAT[format_]) is None:
        raise DamagedFile(
            f"{format_.title()} files need {library.replace('_', '-')}, which is not installed. "
            "Install snowstream again as '.[files]', with `uv tool install` or `pip install`, "
            "or save the file as CSV."
        )


def _check_options(format_: Format, options: FileOptions) -> None:
    for option, formats in _FORMATS_OF_OPTION.items():
        if getattr(options, option) and format_ not in formats:
            raise DamagedFile(
                f"it is read as {format_}, to which --{option} does not apply. "
                "Leave that out, or name the format with --format."
            )


def _copied(stream: BufferedReader, stack: ExitStack) -> IO[bytes]:
    """Parquet and workbooks have their index at the end, and a pipe cannot seek."""
    copy = stack.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
    shutil.copyfileobj(stream, copy)
    copy.seek(0)
    return copy


def _read_whole(
    file: IO[bytes], format_: Format, settings: InputSettings, options: FileOptions
) -> Iterator[Rows]:
    _check_options(format_, options)
    if format_ == Format.PARQUET:
        from snowstream.files.parquet import read_parquet

        return read_parquet(file, settings)
    from snowstream.files.workbooks import read_workbook

    return read_workbook(file, settings, options)


def _read_stream(
    stream: BufferedReader, format_: Format | None, settings: InputSettings, options: FileOptions
) -> Iterator[Rows]:
    if format_ != Format.MSGPACK:
        stream = as_utf8(stream, options.encoding)
    is_named, format_ = bool(format_), format_ or _text_format(stream, options)
    _check_options(format_, options)
    match format_:
        case Format.JSONL | Format.JSON:
            is_document = is_named and format_ == Format.JSON
            chunks = read_json(stream, settings, format_ == Format.JSON, is_document)
            return warn_of_disguised_fields(chunks, settings)
        case Format.MSGPACK:
            return in_chunks(read_msgpack(stream))
        case Format.SNOW:
            return in_chunks(read_sparse(stream, settings, parse_snow))
        case Format.LIBSVM:
            return in_chunks(read_sparse(stream, settings, parse_libsvm))
        case Format.FASTTEXT:
            return in_chunks(read_fasttext(stream, settings))
        case Format.VW:
            return in_chunks(read_vowpal(stream, settings))
        case Format.ARFF:
            return in_chunks(read_arff(stream, settings))
        case _:
            assert format_ == Format.CSV
            return in_chunks(read_csv(stream, settings, options))
