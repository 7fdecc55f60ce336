"""A stream's lines, however they end, in bounded memory."""

from libc.string cimport memchr

from snowstream.files.rows import CHUNK_BYTES
from snowstream.messages.limits import MAX_MESSAGE_BYTES


def line_blocks(stream):
    unfinished = bytearray()
    after_return = False
    while block := stream.read1(CHUNK_BYTES):
        if after_return:
            block = block.removeprefix(b"\n")
        after_return = block.endswith(b"\r")
        if b"\r" in block:
            block = block.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
        lines = split_lines(block)
        unfinished += lines[0][: MAX_MESSAGE_BYTES + 1 - len(unfinished)]
        if len(lines) > 1:
            lines[0] = bytes(unfinished)
            unfinished = bytearray(lines.pop())
            yield lines
    if unfinished:
        yield [bytes(unfinished)]


cdef list split_lines(bytes block):
    """As `bytes.split`, which is slow since it looks at one byte at a time."""
    cdef list lines = []
    cdef const char* start = block
    cdef const char* end = start + len(block)
    cdef const char* newline = <const char*>memchr(start, c'\n', end - start)
    while newline:
        lines.append(start[: newline - start])
        start = newline + 1
        newline = <const char*>memchr(start, c'\n', end - start)
    lines.append(start[: end - start])
    return lines


def text_lines(stream):
    lines = (line for block in line_blocks(stream) for line in block)
    for number, line in enumerate(lines, start=1):
        fits = len(line) <= MAX_MESSAGE_BYTES
        yield number, line.decode(errors="surrogateescape") if fits else None
