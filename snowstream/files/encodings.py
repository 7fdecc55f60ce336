"""Text in any encoding as UTF-8, which is all that the readers know."""

import codecs
import logging
from collections.abc import Iterable, Iterator
from io import BufferedReader
from itertools import chain

from snowstream.files.rows import CHUNK_BYTES, DamagedFile
from snowstream.files.streams import blocks_of, stream_of

# What spreadsheets and editors save. Rarer encodings would be chosen by chance for short texts.
_ENCODINGS = [
    *("utf-16-le", "utf-16-be", "mac-roman", "koi8-r", "cp874"),
    *(f"cp{number}" for number in range(1250, 1258)),
    *("cp932", "euc_jis_2004", "cp949", "gb18030", "big5hkscs"),
]
_ENCODING_OF_MARK = {
    (codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE): "utf-32",
    (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE): "utf-16",
    (codecs.BOM_UTF8,): "utf-8",
}

log = logging.getLogger(__name__)


def as_utf8(stream: BufferedReader, encoding: str | None) -> BufferedReader:
    """Without a byte-order mark. A byte that the encoding lacks stays, and makes its row bad."""
    head = stream.peek(4)
    marked = (name for marks, name in _ENCODING_OF_MARK.items() if head.startswith(marks))
    if encoding := encoding or next(marked, None):
        text = stream_of(_transcoded(blocks_of(stream), encoding))
    else:
        text = stream_of(_unmarked(stream, is_wide=b"\0" in head[:4]))
    if text.peek(3).startswith(codecs.BOM_UTF8):
        text.read(3)
    return text


def _unmarked(stream: BufferedReader, is_wide: bool) -> Iterator[bytes]:
    """The first block that is not ASCII decides, however far into the file it lies."""
    position = 0
    for block in blocks_of(stream):
        if block.isascii() and not is_wide:
            position += len(block)
            yield block
            continue
        if not block.endswith(b"\n"):
            block += stream.readline(CHUNK_BYTES)
        encoding = "utf-8"
        if is_wide or not _is_mostly_utf8(block):
            block += stream.read(CHUNK_BYTES) + stream.readline(CHUNK_BYTES)
            sample = block if is_wide else b"\n".join(_beyond_ascii(block))
            encoding = _detect(sample, is_mostly_ascii=2 * len(sample) < position + len(block))
        yield from _transcoded(chain([block], blocks_of(stream)), encoding)
        return


def _beyond_ascii(block: bytes) -> list[bytes]:
    return [line for line in block.splitlines() if not line.isascii()]


def _is_mostly_utf8(block: bytes) -> bool:
    """One damaged row must not change how all the others are read."""
    lines = _beyond_ascii(block)
    return 2 * sum(line.decode(errors="ignore").encode() == line for line in lines) >= len(lines)


def _detect(sample: bytes, *, is_mostly_ascii: bool) -> str:
    import chardet

    encoding = chardet.detect(sample, include_encodings=_ENCODINGS)["encoding"]
    if encoding is None and is_mostly_ascii:  # A stretch of it is damaged, which costs those rows.
        return "utf-8"
    if encoding is None:
        raise DamagedFile("it is not text, or its encoding is unknown. Name it with --encoding.")
    words = sample[:CHUNK_BYTES].decode(encoding, "replace").split()
    example = next((word for word in words if not word.isascii()), "".join(words[:1]))
    log.warning(
        "The file is not UTF-8, and is read as %s, which gives %r. "
        "If that is wrong, name its encoding with --encoding.",
        encoding,
        example[:60],
    )
    return encoding


def _transcoded(blocks: Iterable[bytes], encoding: str) -> Iterator[bytes]:
    if codecs.lookup(encoding).name == "utf-8":
        yield from blocks
        return
    try:
        for text in codecs.iterdecode(blocks, encoding, "surrogateescape"):
            yield text.encode(errors="surrogateescape")
    except UnicodeError as error:
        raise DamagedFile(
            f"it cannot be read as {encoding} ({getattr(error, 'reason', error)}). "
            "If it is not cut short, name its encoding with --encoding."
        ) from None
