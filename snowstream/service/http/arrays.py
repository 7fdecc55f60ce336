"""Splits a JSON array into its elements' own bytes, so that each is read as a topic's would be."""

import json
import re
from collections.abc import Iterator

from snowstream.errors import Rejected

_OPENING = re.compile(rb"(?:\xef\xbb\xbf)?[ \t\r\n]*\[[ \t\r\n]*")
_COMMA = re.compile(r"[ \t\r\n]*,[ \t\r\n]*")
_CLOSING = re.compile(r"[ \t\r\n]*\][ \t\r\n]*\Z")

# It only finds where a value ends, so it refuses nothing that the message's reader might take.
_SKIPPER = json.JSONDecoder(strict=False, parse_int=len)


def is_array(body: bytes) -> bool:
    return _OPENING.match(body) is not None


def elements(body: bytes) -> Iterator[bytes]:
    """
    >>> list(elements(b' [{"a": 1.50}, {}] '))
    [b'{"a": 1.50}', b'{}']
    """
    separator = _OPENING.match(body)
    assert separator is not None
    text, start = body.decode("latin-1"), separator.end()  # A character for each byte.
    if _CLOSING.match(text, start):
        return
    while True:
        try:
            end = _SKIPPER.raw_decode(text, start)[1]
        except json.JSONDecodeError as error:
            problem = error.msg.removesuffix(" at").removesuffix(" starting")
            raise Rejected("bad_json", f"invalid JSON at byte {error.pos}: {problem}.") from None
        except RecursionError:
            raise Rejected("too_deep", "it is nested too deeply. Flatten it.") from None
        yield body[start:end]
        if _CLOSING.match(text, end):
            return
        if not (comma := _COMMA.match(text, end)):
            raise Rejected("bad_json", f"expected a comma or the array's end at byte {end}.")
        start = comma.end()
