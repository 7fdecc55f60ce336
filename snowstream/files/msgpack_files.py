"""MessagePack maps, one after another or in an array, passed on as written."""

from collections.abc import Iterator
from io import BufferedReader

import msgpack

from snowstream.files.rows import CHUNK_BYTES, TOO_LONG, DamagedFile, Row
from snowstream.messages.limits import MAX_MESSAGE_BYTES

MAP_STARTS = frozenset([*range(0x80, 0x90), 0xDE, 0xDF])
ARRAY_STARTS = frozenset([*range(0x90, 0xA0), 0xDC, 0xDD])


def read_msgpack(stream: BufferedReader) -> Iterator[Row]:
    unpacker = msgpack.Unpacker()
    pending = bytearray()  # From the end of the last whole message.
    taken = count = items_left = 0
    while block := stream.read1(CHUNK_BYTES):
        unpacker.feed(block)
        pending += block
        while pending:
            is_header = pending[0] in ARRAY_STARTS and not items_left
            try:
                announced = unpacker.read_array_header() if is_header else unpacker.skip()
            except msgpack.OutOfData:
                break
            except ValueError:
                raise DamagedFile(f"message {count + 1} is not valid MessagePack.") from None
            size, taken = unpacker.tell() - taken, unpacker.tell()
            if is_header:
                items_left = announced
            else:
                count, items_left = count + 1, max(items_left - 1, 0)
                yield count, bytes(pending[:size])
            del pending[:size]
        if len(pending) > MAX_MESSAGE_BYTES:
            raise DamagedFile(f"message {count + 1}: {TOO_LONG}.")
    if pending or items_left:
        yield count + 1, "the file ends before this message does"
