"""Vowpal Wabbit's examples: `LABEL IMPORTANCE 'TAG |NAMESPACE FEATURE FEATURE:VALUE`."""

import logging
from collections.abc import Iterator
from functools import cache
from io import BufferedReader
from typing import Any

from snowstream.files.rows import Row
from snowstream.files.sparse import Parts, numeric_labels, read_lines, under_paths
from snowstream.files.spellings import PLAIN_NUMBER
from snowstream.messages.settings import InputSettings

# The field of the features that have no namespace.
DEFAULT_FIELD = "features"

log = logging.getLogger(__name__)


def read_vowpal(stream: BufferedReader, settings: InputSettings) -> Iterator[Row]:
    place, reserved = under_paths(settings), set(settings.reserved.values())

    @cache
    def warn_once() -> None:
        log.warning("The file's importances are left out. To use them: --set input.weight=weight.")

    def parse(line: str) -> dict[str, object]:
        start, *namespaces = line.split("|")
        if not namespaces:
            raise ValueError("expected a '|' before the features, as in '1 |text some words'")
        parts, fields = _parse_start(start), _parse_namespaces(namespaces)
        if parts.get("weight", 1) != 1 and not settings.weight:
            warn_once()
        if clash := reserved.intersection(fields):
            raise ValueError(f"its namespace {min(clash)!r} has a reserved key's name. Rename it")
        return place(parts) | fields

    return read_lines(stream, parse)


def _parse_start(text: str) -> Parts:
    """
    >>> _parse_start("+1 2.5 'row7 "), _parse_start("row8")
    ({'id': 'row7', 'label': '1', 'weight': 2.5}, {'id': 'row8'})
    """
    items = text.split()
    parts: Parts = {}
    if items and (items[-1].startswith("'") or not text[-1].isspace()):
        parts["id"] = items.pop().removeprefix("'")
    if items:
        if len(items) > 3 or ":" in items[0]:
            raise ValueError(f"expected one label with no cost, got {text.strip()[:40]!r}")
        parts["label"] = numeric_labels(items[0])
    if items[1:]:
        parts["weight"] = _number(items[1])
    return parts


def _parse_namespaces(texts: list[str]) -> dict[str, Any]:
    """Each is a list of its features' names. A feature with a value is also a field of its own.

    >>> _parse_namespaces(["user:2 new age:20 ", " a b:0"])
    {'user': ['new', 'age'], 'user.age': 40.0, 'features': ['a'], 'features.b': 0.0}
    """
    fields: dict[str, Any] = {}
    for text in texts:
        items = text.split()
        name, _, scale = (items.pop(0) if items and not text[0].isspace() else "").partition(":")
        name, factor = name or DEFAULT_FIELD, _number(scale) if scale else 1
        if not isinstance(names := fields.setdefault(name, []), list):
            raise ValueError(f"its namespace {name[:40]!r} has the name of a feature. Rename it")
        if ":" not in text:
            names += items
            continue
        for item in items:
            feature, colon, value = item.partition(":")
            if colon:
                fields[f"{name}.{feature}"] = _number(value) * factor
            if not colon or float(value):
                names.append(feature)
    return fields


def _number(text: str) -> float:
    if not PLAIN_NUMBER.fullmatch(text):
        raise ValueError(f"expected a number, got {text[:40]!r}")
    return float(text)
