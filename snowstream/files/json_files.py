"""JSON Lines, and JSON that spreads its objects over lines. Both pass messages on as written."""

import codecs
import json
import re
from collections.abc import Iterator
from io import BufferedReader

from snowstream.files.lines import line_blocks
from snowstream.files.rows import TOO_LONG, DamagedFile, Row, Rows, as_chunk
from snowstream.messages.limits import MAX_MESSAGE_BYTES

_SEPARATORS = re.compile(r"[\s,]*")

# Only the end of each item is wanted, so numbers are left as they are.
_DECODER = json.JSONDecoder(parse_int=str, parse_float=str, strict=False)


def read_json_lines(stream: BufferedReader) -> Iterator[Rows]:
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


def read_json_items(stream: BufferedReader) -> Iterator[Row]:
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
