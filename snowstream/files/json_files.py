"""JSON Lines, and JSON that spreads its objects over lines. Both pass messages on as written."""

import codecs
import json
import logging
import re
from collections.abc import Iterator
from io import BufferedReader
from itertools import chain

from snowstream.files.lines import line_blocks
from snowstream.files.rows import CHUNK_BYTES, TOO_LONG, DamagedFile, Row, Rows, as_chunk, in_chunks
from snowstream.files.streams import blocks_of, stream_of
from snowstream.files.wrappers import Keys, find_rows
from snowstream.messages.limits import MAX_MESSAGE_BYTES
from snowstream.messages.settings import InputSettings

# Beside its rows, a document may have a count, links or a schema. More would be data left out.
MAX_SKIPPED_CHARACTERS = CHUNK_BYTES

_SEPARATORS = re.compile(r"[\s,]*")
_COLON = re.compile(r"\s*:")
_SPREAD = re.compile(rb"\s*(\[|\{[ \t]*[\r\n]\s*\")")
_ENDS_OPEN = re.compile(rb"[\[{]\s*+\Z")
_ARRAY_OF_OBJECTS = re.compile(rb"\[\s*+\{")

# A leading '[' that starts just one row of JSON Lines, and no array of objects.
_BAD_FIRST_LINE = re.compile(rb"\s*\[[^{\n]*\][ \t\r]*\n\s*\{")

# Only the end of each item is wanted, so numbers are left as they are.
_DECODER = json.JSONDecoder(parse_int=str, parse_float=str, strict=False)


log = logging.getLogger(__name__)


def read_json(
    stream: BufferedReader, settings: InputSettings, may_wrap: bool, is_document: bool
) -> Iterator[Rows]:
    head = stream.peek(CHUNK_BYTES)
    is_spread = bool(_SPREAD.match(head)) and not _BAD_FIRST_LINE.match(head)
    if may_wrap and head.lstrip().startswith(b"{"):
        start = stream.readline(MAX_MESSAGE_BYTES)
        if is_spread or is_document or _ENDS_OPEN.search(start[-100:]):
            start += stream.read(MAX_MESSAGE_BYTES - len(start))
        elif _ARRAY_OF_OBJECTS.search(start):
            start += stream.read1(CHUNK_BYTES)  # A pipe is waited for only to see if more comes.
        keys = find_rows(start, settings, is_document)
        stream = stream_of(chain([start], blocks_of(stream)))
        if keys:
            return in_chunks(_read_wrapped(stream, keys))
    return in_chunks(_read_items(stream)) if is_spread else _read_lines(stream)


def _read_lines(stream: BufferedReader) -> Iterator[Rows]:
    next_line = 1
    for lines in line_blocks(stream):
        numbers = range(next_line, next_line + len(lines))
        next_line = numbers.stop
        # Only a block's first line can be longer than the block.
        if all(lines) and not any(map(bytes.isspace, lines)) and len(lines[0]) <= MAX_MESSAGE_BYTES:
            yield Rows(lines, numbers, [])
        else:
            yield as_chunk(
                [
                    (number, line if len(line) <= MAX_MESSAGE_BYTES else TOO_LONG)
                    for number, line in zip(numbers, lines, strict=True)
                    if line.strip()
                ]
            )


def _read_items(stream: BufferedReader) -> Iterator[Row]:
    """The items of arrays, or indented objects one after another, as jq writes them."""
    window = _Window(stream)
    in_array = False
    while first := window.skip_separators():
        if first == ("]" if in_array else "["):
            in_array = not in_array
            window.take(window.at + 1)
        else:
            yield window.line, window.take_item().encode(errors="surrogateescape")
    if in_array:
        raise DamagedFile(
            f"line {window.line}: the array has no closing ']'. Is the file cut short?"
        )


def _read_wrapped(stream: BufferedReader, keys: Keys) -> Iterator[Row]:
    log.warning(
        "The rows are taken from %r, and the rest of the file is left out. "
        "If the whole is one message, add --format jsonl.",
        ".".join(keys),
    )
    window = _Window(stream)
    yield from _rows_under(window, keys)
    if window.skip_separators():
        raise DamagedFile(f"line {window.line}: more follows the object that holds the rows.")


def _rows_under(window: "_Window", keys: Keys) -> Iterator[Row]:
    opening, closing = "{}" if keys else "[]"
    if window.skip_separators() != opening:
        raise DamagedFile(f"line {window.line}: expected {opening!r}. Is a key repeated?")
    window.take(window.at + 1)
    while window.skip_separators() != closing:
        if not keys:
            yield window.line, window.take_item().encode(errors="surrogateescape")
        elif (key := window.take_key()) == keys[0]:
            yield from _rows_under(window, keys[1:])
        elif len(window.take_item()) > MAX_SKIPPED_CHARACTERS:
            raise DamagedFile(
                f"much of it is in {key!r}, beside the rows. Pick them out, as with jq."
            )
    window.take(window.at + 1)


class _Window:
    """The text ahead, of which there is always enough for the largest message."""

    def __init__(self, stream: BufferedReader) -> None:
        self._stream = stream
        self._decoder = codecs.getincrementaldecoder("utf-8")(errors="surrogateescape")
        self._text = ""
        self._is_last = False
        self.at = 0
        self.line = 1

    def skip_separators(self) -> str:
        """Returns the next character, or nothing at the end."""
        while True:
            if not self._is_last and len(self._text) - self.at <= MAX_MESSAGE_BYTES:
                more = self._stream.read(MAX_MESSAGE_BYTES)
                self._is_last = not more
                self._text = self._text[self.at :] + self._decoder.decode(more, self._is_last)
                self.at = 0
                continue
            separators = _SEPARATORS.match(self._text, self.at)
            assert separators is not None
            if not self.take(separators.end()):
                return self._text[self.at : self.at + 1]

    def take(self, end: int) -> str:
        taken, self.at = self._text[self.at : end], end
        self.line += taken.count("\n")
        return taken

    def take_key(self) -> object:
        key = _DECODER.decode(self.take_item())
        if not (colon := _COLON.match(self._text, self.at)):
            raise DamagedFile(f"line {self.line}: invalid JSON (expected ':' after a key).")
        self.take(colon.end())
        self.skip_separators()
        return key

    def take_item(self) -> str:
        try:
            return self.take(_DECODER.raw_decode(self._text, self.at)[1])
        except RecursionError:
            raise DamagedFile(f"line {self.line}: this item is nested too deeply.") from None
        except json.JSONDecodeError as error:
            is_cut = error.msg.startswith("Unterminated") or error.pos - self.at > MAX_MESSAGE_BYTES
            if is_cut and not self._is_last:
                raise DamagedFile(f"line {self.line}: {TOO_LONG}.") from None
            self.take(error.pos)
            raise DamagedFile(
                f"line {self.line}: invalid JSON ({error.msg.removesuffix(' at')}), so the items "
                "after it cannot be told apart. Mend it, or write one object a line."
            ) from None
