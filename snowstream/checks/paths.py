"""The paths that a sample of messages has, and those that the settings name in vain."""

import json
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from difflib import get_close_matches
from itertools import accumulate

from snowstream.errors import Rejected
from snowstream.messages.display import json_line
from snowstream.messages.reader import MessageReader, open_envelope
from snowstream.messages.settings import EnvelopeKind, InputSettings

MAX_NAMED_PATHS = 12


def all_paths(values: Iterable[bytes], envelope: EnvelopeKind) -> dict[str, None]:
    """In order of appearance. Reserved keys count, and so do fields that give no feature."""
    reader = MessageReader(
        InputSettings(envelope=envelope, id=None, label=None, candidates=None, strengths=None)
    )
    paths: dict[str, None] = {}
    for value in values:
        with suppress(Rejected):
            row = (
                json.loads(json_line(value))
                if envelope == "none"
                else open_envelope(value, envelope)[1]
            )
            paths |= dict.fromkeys(_leaves(row, ""))
            # A short list of numbers has a path for each position.
            paths |= dict.fromkeys(reader.read(value).feature_names())
    paths.pop("", None)
    return paths


def absent_path_cautions(
    settings: InputSettings, included: Sequence[str], values: Iterable[bytes]
) -> list[str]:
    """`included` is `output.include`."""
    named_by_key = {
        "input.only": settings.only,
        "input.fields": list(settings.fields),
        "input.weight": [settings.weight] if settings.weight else [],
        "output.include": included,
    }
    if not any(named_by_key.values()):
        return []
    paths = {
        above
        for path in all_paths(values, settings.envelope)
        for above in accumulate(path.split("."), "{}.{}".format)
    }
    return [
        f"{key} names {path!r}, which no sampled message has. Check its spelling. "
        + suggest_path(path, paths)
        for key, named in named_by_key.items()
        for path in named
        if path not in paths
    ]


def suggest_path(wanted: str | None, paths: set[str]) -> str:
    by_last_part = {path.lower().rpartition(".")[2]: path for path in sorted(paths - {wanted})}
    if nearest := get_close_matches((wanted or "").lower().rpartition(".")[2], by_last_part, n=1):
        return f"Did you mean {by_last_part[nearest[0]]!r}?"
    listed = ", ".join(map(repr, sorted(paths)[:MAX_NAMED_PATHS])) or "no fields"
    return f"The messages have {listed}{', ...' if len(paths) > MAX_NAMED_PATHS else '.'}"


def _leaves(value: object, path: str) -> Iterator[str]:
    if isinstance(value, dict) and value:
        for key, item in value.items():
            yield from _leaves(item, f"{path}.{key}" if path else key)
        return
    yield path
    for item in value if isinstance(value, list) else ():
        if isinstance(item, dict | list):
            yield from _leaves(item, path)
