"""A stream's lines, however they end, in bounded memory."""

from collections.abc import Iterator
from io import BufferedReader

from snowstream.messages.files.rows import CHUNK_BYTES
from snowstream.messages.limits import MAX_MESSAGE_BYTES


def line_blocks(stream: BufferedReader) -> Iterator[list[bytes]]:
    """Lines without their ends, as soon as they come. One beyond the limit is cut just past it."""
    unfinished = bytearray()
    after_return = False
    while block := stream.read1(CHUNK_BYTES):
        if after_return:
            block = block.removeprefix(b"\n")
        after_return = block.endswith(b"\r")
        if b"\r" in block:
            block = block.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
        lines = block.split(b"\n")
        unfinished += lines[0][: MAX_MESSAGE_BYTES + 1 - len(unfinished)]
        if len(lines) > 1:
            lines[0] = bytes(unfinished)
            unfinished = bytearray(lines.pop())
            yield lines
    if unfinished:
        yield [bytes(unfinished)]


def text_lines(stream: BufferedReader) -> Iterator[tuple[int, str | None]]:
    """Each line with its number; None for one that is too long. Stray bytes become surrogates."""
    lines = (line for block in line_blocks(stream) for line in block)
    for number, line in enumerate(lines, start=1):
        fits = len(line) <= MAX_MESSAGE_BYTES
        yield number, line.decode(errors="surrogateescape") if fits else None
