"""Stored tokens as people read them.

A token's first character tells its kind: `=` a whole value, `@` a part of a timestamp, `#` a
number's bin, and anything else comes from a text: a word, or one of rich_text.pyx's. In the
strengths field a token is a bare name.
"""

import math
import re
import struct

from snowstream.learner.hashing import STRENGTHS_PATH

# A double's leading 16 bits, and how many bits of its mantissa count.
_BIN = re.compile(r"#([0-9a-f]{4})/([0-3])")


def readable_token(path: str, token: str) -> str:
    """The token itself, or the range of a number's bin.

    >>> readable_token("amount", "#4028/1"), readable_token("amount", "#c020/0")
    ('[12, 16)', '(-16, -8]')
    """
    match = _BIN.fullmatch(token)
    if match is None or path == STRENGTHS_PATH:
        return token
    bits, mantissa_bits = int(match[1], 16), int(match[2])
    near = _leading_bits_to_number(bits)
    if near == 0 or not math.isfinite(near):
        return f"{near + 0.0:g} (bin {mantissa_bits + 1} of 4)"
    far = _leading_bits_to_number(bits + (16 >> mantissa_bits))
    return f"[{near:.7g}, {far:.7g})" if near > 0 else f"({far:.7g}, {near:.7g}]"


def letters_of_part(token: str) -> str:
    """What a part of a word holds, after a space if it starts the word; "" for any other token.

    >>> [letters_of_part(token) for token in ("*eliv*", "del*", "deliver", "=5*")]
    ['eliv', ' del', '', '']
    """
    if not token.endswith("*") or token.startswith("="):
        return ""
    return token[1:-1] if token.startswith("*") else f" {token[:-1]}"


def _leading_bits_to_number(bits: int) -> float:
    number: float = struct.unpack(">d", bits.to_bytes(2) + bytes(6))[0]
    return number
