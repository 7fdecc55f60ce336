"""Other people's bytes and text, made safe to show."""

import json
import math
import re
from collections.abc import Sequence
from datetime import datetime

import msgpack
from rich.cells import cell_len

from snowstream.messages.limits import MAX_DEPTH

# Control characters, line separators, marks that reorder text, and half surrogate pairs.
_UNSAFE = re.compile(
    "[\x00-\x1f\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069\ud800-\udfff]"
)

MAX_NAME_CHARACTERS = 48


def printable(text: str) -> str:
    r"""The text on one line, with whatever a terminal would act on spelled out.

    >>> print(printable("café\n\x1b[2J"))
    café\n\x1b[2J
    """
    return _UNSAFE.sub(lambda match: ascii(match[0])[1:-1], text)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def short(name: str, limit: int = MAX_NAME_CHARACTERS) -> str:
    """A user's name for something, safe to show. A long one loses its middle.

    >>> short("billing/refunds/overseas", 12), short("spam ")
    ('billin…rseas', "'spam '")
    """
    text = printable(name if name == name.strip() else f"'{name}'")
    # Some scripts take two cells a character.
    kept = min(limit, len(text) * limit // max(cell_len(text), 1))
    if kept >= len(text):
        return text
    return f"{text[: kept // 2]}…{text[1 - kept // 2 :]}"


def some(names: Sequence[str], limit: int) -> str:
    """
    >>> some(["a", "b", "c"], 2)
    'a, b and 1 more'
    """
    more = f" and {len(names) - limit:,} more" if len(names) > limit else ""
    return ", ".join(map(short, names[:limit])) + more


def json_line(value: bytes | None) -> str:
    r"""A record's value as one line of strict JSON. One that is no message becomes a string.

    >>> print(json_line(b"\x81\xa2id\x07"), json_line(b"{oops\xff"), json_line(None))
    {"id": 7} "{oops\\xff" null
    """
    line = json.dumps(None if value is None else _decoded(value), ensure_ascii=False)
    return _UNSAFE.sub(lambda match: f"\\u{ord(match[0]):04x}", line)


def _decoded(value: bytes) -> object:
    try:
        if value and (0x80 <= value[0] <= 0x9F or 0xDC <= value[0] <= 0xDF):
            return _plain(msgpack.unpackb(value, strict_map_key=False, timestamp=3), 0)
        return _plain(json.loads(value.decode("utf-8-sig")), 0)
    except (ValueError, TypeError, OverflowError, RecursionError):
        return _as_text(value)


def _plain(value: object, depth: int) -> object:
    if depth > MAX_DEPTH:
        raise RecursionError
    match value:
        case dict():
            return {_plain(key, depth): _plain(item, depth + 1) for key, item in value.items()}
        case list():
            return [_plain(item, depth + 1) for item in value]
        case float() if not math.isfinite(value):
            return json.dumps(value)
        case bytes():
            return _as_text(value)
        case datetime():
            return value.isoformat()
        case msgpack.ExtType():
            return repr(value)
        case _:
            return value


def _as_text(value: bytes) -> str:
    return value.decode(errors="backslashreplace")
