"""What a table's cells stand for, chosen for each column from its first rows."""

import json
import logging
import math
import re
from collections.abc import Callable
from functools import partial

from snowstream.files.lists import is_abridged, printed_list
from snowstream.files.spellings import (
    PLAIN_NUMBER,
    has_units,
    plain_number,
    to_number,
)
from snowstream.messages.settings import InputSettings
from snowstream.times import date_orders, iso_date, mostly

# From a cell that is not empty to a message's value.
Converter = Callable[[str], object]

# Over all columns. It keeps their memory to a few megabytes.
MAX_REMEMBERED_CELLS = 50_000
MAX_REMEMBERED_LENGTH = 32

_BOOLEANS = {"true": True, "false": False}
_SPREADSHEET_ERRORS = {
    *("#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!"),
    *("#SPILL!", "#CALC!", "#ERROR!", "#FIELD!", "#BLOCKED!", "#CONNECT!", "#UNKNOWN!"),
}
_NOT_NUMBERS = {
    **dict.fromkeys(["nan", "na", "n/a", "null", "none", "-", "?"]),
    **dict.fromkeys(map(str.lower, _SPREADSHEET_ERRORS)),
    **dict.fromkeys(["inf", "+inf", "infinity"], math.inf),
    **dict.fromkeys(["-inf", "-infinity"], -math.inf),
}
_CODE = re.compile(r"0\d+", re.ASCII)
_UNIT = re.compile(r"\D+|\D*[^\W\d]\^?[23]\D*")
_WHOLE_WITH_POINT = re.compile(r"(-?\d++)\.0+", re.ASCII)

log = logging.getLogger(__name__)


class CellValues(dict[str, object]):
    """A column's value for any cell. Short cells tend to repeat, so it remembers some."""

    def __init__(self, convert: Converter, column_count: int) -> None:
        super().__init__({"": [] if convert is _separated_tags else None})
        self._convert = convert
        self._room = MAX_REMEMBERED_CELLS // column_count

    def __missing__(self, text: str) -> object:
        value = self._convert(text)
        if len(self) < self._room and len(text) <= MAX_REMEMBERED_LENGTH:
            self[text] = value
        return value


def choose_converters(
    columns: dict[str, list[str]], separator: str | None, settings: InputSettings
) -> dict[str, Converter]:
    columns = {name: [text for text in texts if text] for name, texts in columns.items()}
    fixed = {name: _set_converter(name, texts, settings) for name, texts in columns.items()}
    labels = {x.label for x in settings.targets.values()}
    if len(labels & set(columns)) > 1 and not set(columns) - labels - {settings.id}:
        # Late labels come each at its own time, so an empty cell must not take tags away.
        fixed = {name: _listed_tags if x is _separated_tags else x for name, x in fixed.items()}
    marks = {name: _decimal_marks(columns[name]) for name in columns if fixed[name] is None}
    clear_marks = {found[0] for found in marks.values() if len(found) == 1}
    quantities = [x.label for x in settings.targets.values() if x.task == "number"]
    converters = {}
    for name, texts in columns.items():
        if converter := fixed[name]:
            converters[name] = converter
        elif marks[name] and name not in quantities and _are_codes(name, texts, settings):
            converters[name] = _code
        elif marks[name]:
            mark = _settle_mark(name, texts, marks[name], clear_marks, separator)
            convert = _number if settings.fields.get(name) == "number" else _number_or_code
            converters[name] = partial(convert, mark)
        elif name in quantities:
            converters[name] = partial(_number, ".")
        else:
            converters[name] = _guess_converter(name, texts)
    return converters


def is_units_row(columns: dict[str, list[str]]) -> bool:
    """Whether the first row holds only text above columns of numbers, as units do."""
    filled = [
        texts for texts in columns.values() if texts and texts[0].lower() not in ("", *_NOT_NUMBERS)
    ]
    return bool(filled) and all(
        _UNIT.fullmatch(texts[0]) and _decimal_marks([text for text in texts[1:] if text])
        for texts in filled
    )


def _are_codes(name: str, texts: list[str], settings: InputSettings) -> bool:
    """Whether a column's digits are names, as postal codes are: only those keep leading zeros."""
    is_whole = all(text.isdigit() or text.lower() in _NOT_NUMBERS for text in texts)
    return is_whole and name not in settings.fields and any(map(_CODE.fullmatch, texts))


def _set_converter(name: str, texts: list[str], settings: InputSettings) -> Converter | None:
    """The converter that the settings call for, if any."""
    reading = settings.fields.get(name)
    if name == settings.id or reading in ("text", "ignore"):
        return str
    task = next((x.task for x in settings.targets.values() if x.label == name), None)
    if task == "tags":
        return _separated_tags if texts and not any(x[0] == "[" for x in texts) else _listed_tags
    if task == "number":  # It is read as any column of numbers is.
        return None
    if task or reading == "category":
        words = {text.lower() for text in texts if text not in _SPREADSHEET_ERRORS}
        return partial(_unless_error, _boolean if words and words <= set(_BOOLEANS) else _class)
    if name == settings.candidates:
        return partial(_unless_error, _candidates)
    if name == settings.strengths or reading == "vector":
        return _structure
    return None


def _guess_converter(name: str, texts: list[str]) -> Converter:
    if mostly(texts, lambda text: text.lower() in _BOOLEANS):
        return _boolean
    orders = date_orders(texts)
    if len(orders) == 1:
        return lambda text: iso_date(text, orders[0]) or text
    if orders:
        log.warning(
            "Column %r has dates such as %r, in which either the day or the month may come first, "
            "so they count as words. For their weekday, write them as in 2024-01-31.",
            name,
            texts[0],
        )
    elif has_units(texts):
        log.warning(
            "Column %r has numbers with a unit, such as %r, which count as words. "
            "To have them count as numbers, leave the unit out.",
            name,
            texts[0],
        )
    elif mostly(texts, is_abridged):
        log.warning(
            "Column %r has vectors whose middle was left out as '...', so they count as words. "
            "Save them in full, as NumPy's tolist() gives them.",
            name,
        )
    return _any_cell


def _decimal_marks(texts: list[str]) -> list[str]:
    """The marks under which most of these are numbers; none unless it is a column of numbers."""
    texts = [text for text in texts if text.lower() not in _NOT_NUMBERS]
    fits = {mark: sum(plain_number(text, mark) is not None for text in texts) for mark in ".,"}
    marks = [mark for mark, count in fits.items() if count == max(fits.values())]
    return marks if mostly(texts, partial(plain_number, decimal_mark=marks[0])) else []


def _settle_mark(
    name: str, texts: list[str], marks: list[str], clear_marks: set[str], separator: str | None
) -> str:
    """An ambiguous decimal mark, as in 1,234, is decided by other columns or the separator."""
    if len(marks) == 1:
        return marks[0]
    if len(clear_marks) == 1 and separator:
        return next(iter(clear_marks))
    if separator != ";":
        return "."
    # Spreadsheets separate by semicolons where the comma is the decimal mark.
    numbers = (text for text in texts if plain_number(text, ","))
    if unclear := next((text for text in numbers if "," in text or "." in text), None):
        log.warning(
            "Column %r has numbers such as %r, which is read as %s: in a table with semicolons, "
            "the comma is the decimal mark and the point groups thousands. "
            "If that is wrong, save the table with commas between its cells.",
            name,
            unclear,
            _number(",", unclear),
        )
    return ","


def _number(decimal_mark: str, text: str) -> object:
    if decimal_mark == "." and PLAIN_NUMBER.fullmatch(text):
        return to_number(text)
    if plain := plain_number(text, decimal_mark):
        return to_number(plain)
    return _NOT_NUMBERS.get(text.lower(), _any_cell(text))


def _number_or_code(decimal_mark: str, text: str) -> object:
    return text if text[0] == "0" and _CODE.fullmatch(text) else _number(decimal_mark, text)


def _code(text: str) -> object:
    return None if text.lower() in _NOT_NUMBERS else text


def _any_cell(text: str) -> object:
    if PLAIN_NUMBER.fullmatch(text) and not _CODE.fullmatch(text):
        return to_number(text)
    return _structure(text) if text.startswith("[") else _BOOLEANS.get(text, text)


def _unless_error(convert: Converter, text: str) -> object:
    return None if text in _SPREADSHEET_ERRORS else convert(text)


def _boolean(text: str) -> object:
    return _BOOLEANS.get(text.lower(), text)


def _class(text: str) -> str:
    """Stays text, as 007 and 1.10 must, but 1.0 is the class 1."""
    return match[1] if (match := _WHOLE_WITH_POINT.fullmatch(text)) else text


def _listed_tags(text: str) -> object:
    """The column spells no tags as [], so an empty cell is no label."""
    return _structure(text) if text[0] == "[" else _unless_error(_class, text)


def _separated_tags(text: str) -> object:
    """As in "a, b" or "a|b", which the message's reader splits.

    It differs from `_listed_tags` only in that `CellValues` reads its empty cell as no tags.
    """
    return _listed_tags(text)


def _candidates(text: str) -> object:
    if text.startswith("["):
        return _structure(text)
    return [_class(label.strip()) for label in re.split("[,;|]", text)]


def _structure(text: str) -> object:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return printed_list(text) or text
