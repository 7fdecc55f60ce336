"""Weka's ARFF: a table whose header gives each column's type."""

import logging
import re
from collections.abc import Iterator
from io import BufferedReader
from typing import NamedTuple

from snowstream.files.header import header_cells, names_any
from snowstream.files.lines import text_lines
from snowstream.files.records import Line, Record
from snowstream.files.rows import TOO_LONG, DamagedFile, Row
from snowstream.files.tables import read_table
from snowstream.messages.limits import MAX_FIELDS
from snowstream.messages.settings import FieldKind, InputSettings

_QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
_ATTRIBUTE = re.compile(rf"@attribute\s++({_QUOTED}|[^\s{{]++)\s*+(.+)", re.IGNORECASE)
_VALUE = re.compile(rf"(?:\A|,)\s*+((?:{_QUOTED})(?=\s*+(?:,|\Z))|[^,]*+)\s*+")
_SPARSE_VALUE = re.compile(rf"\s*+(\d{{1,9}})\s++({_QUOTED}|[^,]++)\s*+(?:,|\Z)", re.ASCII)
_ESCAPES = {"n": "\n", "r": "\r", "t": "\t"}
_KIND_OF_TYPE: dict[str, FieldKind | None] = {
    **dict.fromkeys(["numeric", "real", "integer"], "number"),
    "string": "text",
    "date": None,
}

log = logging.getLogger(__name__)


class _Attribute(NamedTuple):
    """A column: its name, how to read it, and its value in a sparse row that leaves it out."""

    name: str
    kind: FieldKind | None
    default: str


def read_arff(stream: BufferedReader, settings: InputSettings) -> Iterator[Row]:
    lines = ((n, text and text.strip()) for n, text in text_lines(stream))
    lines = ((n, text) for n, text in lines if text is None or text[:1] not in ("", "%"))
    if not (attributes := _read_header(lines)):
        return iter(())
    names = [attribute.name for attribute in attributes]
    has_label = settings.reserved.get("label") != "label" or names_any(names, ["label"])
    if not has_label and attributes[-1].kind == {"number": "number"}.get(settings.task, "category"):
        log.warning(
            "The last attribute, %r, is taken for the label, as in Weka. "
            "To name another: --set input.label=NAME.",
            names[-1],
        )
        names[-1] = "label"
    named = {path.casefold() for path in (*settings.reserved.values(), *settings.fields)}
    spellings = {path.casefold(): path for path in settings.only}
    kinds = {
        spellings.get(name.casefold(), name): attribute.kind
        for name, attribute in zip(names, attributes, strict=True)
        if attribute.kind and name.casefold() not in named
    }
    settings = settings.model_copy(update={"fields": kinds | settings.fields})
    defaults = [attribute.default for attribute in attributes]
    return read_table((_record(line, defaults) for line in lines), settings, names, None)


def _read_header(lines: Iterator[Line]) -> list[_Attribute]:
    attributes: list[_Attribute] = []
    for number, text in lines:
        if text is None or len(attributes) > MAX_FIELDS:
            raise DamagedFile(f"line {number}: the header is too long.")
        if text.lower().startswith("@data") and attributes:
            return attributes
        if not text.lower().startswith("@relation"):
            attributes.append(_attribute(number, text))
    if attributes:
        raise DamagedFile("it has no line '@data'. Is the file cut short?")
    return []


def _attribute(number: int, text: str) -> _Attribute:
    if match := _ATTRIBUTE.fullmatch(text):
        (name,), type_ = header_cells((number, [_unquoted(match[1])])), match[2]
        if name and type_.startswith("{"):
            return _Attribute(name, "category", _values(type_[1:].partition("}")[0])[0])
        if name and (word := type_.split()[0].lower()) in _KIND_OF_TYPE:
            kind = _KIND_OF_TYPE[word]
            return _Attribute(name, kind, "0" if kind == "number" else "")
    raise DamagedFile(
        f"line {number}: expected '@attribute NAME TYPE', with the type numeric, string, date or "
        f"a list in braces, got {text[:60]!r}."
    )


def _record(line: Line, defaults: list[str]) -> Record:
    number, text = line
    if text is None:
        return number, TOO_LONG
    if not text.startswith("{"):
        return number, _values(text)
    cells, inside, place = defaults.copy(), text[1:].removesuffix("}").strip(), 0
    while place < len(inside):
        match = _SPARSE_VALUE.match(inside, place)
        if not match or int(match[1]) >= len(cells):
            return (
                number,
                f"expected an attribute's number and a value, got {inside[place:][:40]!r}",
            )
        cells[int(match[1])], place = _unquoted(match[2]), match.end()
    return number, cells


def _values(text: str) -> list[str]:
    if "'" in text or '"' in text or "?" in text:
        return list(map(_unquoted, _VALUE.findall(text)))
    return text.split(",")


def _unquoted(text: str) -> str:
    text = text.strip()
    if len(text) > 1 and text[0] == text[-1] and text[0] in "'\"":
        return re.sub(r"\\(.)", lambda match: _ESCAPES.get(match[1], match[1]), text[1:-1])
    return "" if text == "?" else text
