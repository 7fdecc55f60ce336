"""Finds the rows in a JSON document that wraps them, as in {"tickets": [...], "count": 2}."""

import json
from collections.abc import Iterator

from pydantic_core import from_json

from snowstream.files.header import known_paths
from snowstream.files.rows import DamagedFile
from snowstream.messages.limits import MAX_MESSAGE_BYTES
from snowstream.messages.settings import InputSettings

# An API's answer has its rows no deeper than in {"data": {"search": {"nodes": [...]}}}.
MAX_WRAPPERS = 3
MAX_NAMED_ARRAYS = 10

Keys = tuple[str, ...]


def find_rows(start: bytes, settings: InputSettings, is_document: bool) -> Keys:
    """The keys that lead to the rows; none if `start` is a message, or several.

    A message may hold a list of objects too. So the object must have no path that the settings
    name, and in a file that is not named as a JSON document, its rows must have one.
    """
    try:
        document = json.loads(start.decode(errors="replace"))
        is_cut = False
    except (ValueError, RecursionError) as error:
        is_cut = len(start) >= MAX_MESSAGE_BYTES and not str(error).startswith("Extra data")
        document = _parse_start(start) if is_cut else None
    paths = known_paths(settings)
    if not isinstance(document, dict) or any(_has(document, path) for path in paths):
        return ()
    arrays = dict(_arrays(document, ()))
    known = [keys for keys, rows in arrays.items() if any(_has(rows, path) for path in paths)]
    found = known or (list(arrays) if is_document or is_cut else [])
    if len(found) > 1:
        names = [".".join(keys)[:100] for keys in found[:MAX_NAMED_ARRAYS]]
        raise DamagedFile(f"it has several arrays of rows: {names}. Pick one out, as with jq.")
    return found[0] if found else ()


def _parse_start(start: bytes) -> object:
    try:
        return from_json(start, allow_partial=True)
    except ValueError:
        return None


def _arrays(value: dict[str, object], keys: Keys) -> Iterator[tuple[Keys, list[object]]]:
    for key, item in value.items():
        if isinstance(item, list) and item and isinstance(item[0], dict):
            yield (*keys, key), item
        elif isinstance(item, dict) and len(keys) + 1 < MAX_WRAPPERS:
            yield from _arrays(item, (*keys, key))


def _has(value: object, path: str) -> bool:
    if isinstance(value, list) and value:
        value = value[0]
    if not isinstance(value, dict):
        return False
    first, _, rest = path.partition(".")
    return path in value or (bool(rest) and _has(value.get(first), rest))
