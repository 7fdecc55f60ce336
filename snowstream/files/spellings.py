"""The ways in which people and spreadsheets write numbers."""

import json
import logging
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Sequence

from snowstream.files.rows import Rows
from snowstream.messages.settings import InputSettings
from snowstream.times import date_orders, mostly

# Enough rows of a JSON file to see what its fields hold.
SAMPLE_ROWS = 50

PLAIN_NUMBER = re.compile(r"[-+]?(?:\d++\.?+\d*+|\.\d++)(?:[eE][-+]?\d++)?", re.ASCII)
_WITH_UNIT = re.compile(r"-?[$€£¥] ?-?\d[\d.,]*|-?\d[\d.,]*(?: ?[%$€£¥°]| [^\W\d]{1,4})")
_GROUPED = {
    ".": re.compile(r"[-+]?[1-9]\d{0,2}(?:[, ']\d{3})++(?:\.\d*+)?", re.ASCII),
    ",": re.compile(r"[-+]?[1-9]\d{0,2}(?:[. ']\d{3})++(?:,\d*+)?", re.ASCII),
}

log = logging.getLogger(__name__)


def plain_number(text: str, decimal_mark: str) -> str | None:
    """The number as programs write it, or None.

    >>> plain_number("1.234,5", ","), plain_number("(1,234.5)", "."), plain_number("1,5", ".")
    ('1234.5', '-1234.5', None)
    """
    if not text.isascii():
        text = unicodedata.normalize("NFKC", text[:100]).replace("\N{MINUS SIGN}", "-")
    if text.startswith("(") and text.endswith(")"):
        text = f"-{text[1:-1]}"
    elif text.endswith("-"):
        text = f"-{text[:-1]}"
    if _GROUPED[decimal_mark].fullmatch(text):
        text = re.sub(rf"[^-\d{decimal_mark}]", "", text)
    elif decimal_mark == "," and "." in text:
        return None
    text = text.replace(decimal_mark, ".")
    return text if PLAIN_NUMBER.fullmatch(text) else None


def to_number(text: str) -> int | float:
    return int(text) if len(text) < 19 and text.lstrip("+-").isdigit() else float(text)


def has_units(texts: Sequence[str]) -> bool:
    return mostly(texts, _WITH_UNIT.fullmatch)


def warn_of_disguised_fields(chunks: Iterator[Rows], settings: InputSettings) -> Iterator[Rows]:
    """JSON is read as a topic's messages are, so dates that are not ISO stay words."""
    for rows in chunks:
        for name, texts in _strings_by_field(rows.values[:SAMPLE_ROWS]).items():
            if name in (*settings.reserved.values(), *settings.fields):
                continue
            if settings.only and name not in settings.only:
                continue
            if mostly(texts, PLAIN_NUMBER.fullmatch):
                if settings.values == "literal":
                    log.warning(
                        "Field %r holds numbers as text, which count as words. "
                        "In input.fields, set it to number, or to category if they are codes.",
                        name,
                    )
            elif date_orders(texts):
                log.warning(
                    "Field %r holds dates such as %r, which count as words. "
                    "For their weekday and hour, write them as in 2024-01-31T14:30.",
                    name,
                    texts[0],
                )
        yield rows
        break
    yield from chunks


def _strings_by_field(values: list[bytes]) -> dict[str, list[str]]:
    strings = defaultdict(list)
    for value in values:
        try:
            message = json.loads(value)
        except (ValueError, RecursionError):
            continue
        for name, field in message.items() if isinstance(message, dict) else ():
            if field and isinstance(field, str):
                strings[name].append(field)
    return strings
