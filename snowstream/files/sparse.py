"""SNoW's and LIBSVM's examples: on each line, a label and numbered features with strengths."""

import re
from collections.abc import Callable, Iterable, Iterator
from io import BufferedReader

from snowstream.files.lines import text_lines
from snowstream.files.rows import TOO_LONG, DamagedFile, Row, encode
from snowstream.files.spellings import PLAIN_NUMBER
from snowstream.messages.settings import RECORD_KEY, InputSettings

# The parts of an example, by the name of their reserved key.
Parts = dict[str, object]

_NUMBER = PLAIN_NUMBER.pattern
_SNOW_ITEM = re.compile(rf"\s*+(\d++)\s*+(?:\(\s*+({_NUMBER})\s*+\)\s*+)?", re.ASCII)
_LIBSVM_ITEM = re.compile(rf"(\d++):({_NUMBER})", re.ASCII)


def read_sparse(
    stream: BufferedReader, settings: InputSettings, parse: Callable[[str], Parts | None]
) -> Iterator[Row]:
    if not settings.strengths:
        raise DamagedFile("this format's features are strengths. Give input.strengths a path.")
    place = under_paths(settings)
    return read_lines(stream, lambda line: (parts := parse(line)) and place(parts))


def under_paths(settings: InputSettings) -> Callable[[Parts], dict[str, object]]:
    """Gives a function that puts an example's parts where the settings look for them."""
    paths = {role: path for role, path in settings.reserved.items() if path != RECORD_KEY}
    return lambda parts: {paths[role]: parts[role] for role in parts if role in paths}


def read_lines(
    stream: BufferedReader, parse: Callable[[str], dict[str, object] | None]
) -> Iterator[Row]:
    """For a format of one example a line. `parse` raises a ValueError for a bad one."""
    for number, line in text_lines(stream):
        try:
            if line is None:
                yield number, TOO_LONG
            elif line.strip() and (fields := parse(line)):
                yield number, encode(fields)
        except ValueError as error:
            yield number, str(error)


def parse_snow(line: str) -> Parts:
    """
    >>> parse_snow("1, 12(0.5), 46; 1, 2:")
    {'label': '1', 'strengths': {'12': 0.5, '46': 1.0}, 'candidates': ['1', '2']}
    """
    line = line.strip()
    if not line.endswith(":"):
        raise ValueError("expected a colon at the end, as in '1, 12, 46(0.5):'")
    example, _, candidates = line[:-1].partition(";")
    (label, _), *features = (_snow_item(item) for item in example.split(","))
    parts: Parts = {"label": label, "strengths": _strengths(features)}
    if candidates.strip():
        parts["candidates"] = [_snow_item(item)[0] for item in candidates.split(",")]
    return parts


def parse_libsvm(line: str) -> Parts | None:
    """
    >>> parse_libsvm("+1 qid:3 12:0.5 46:1 # a comment")
    {'label': '1', 'strengths': {'12': 0.5, '46': 1.0}}
    """
    items = [item for item in line.partition("#")[0].split() if not item.startswith("qid:")]
    if not items:
        return None
    label = None if ":" in items[0] else items.pop(0)
    strengths = _strengths(map(_libsvm_item, items))
    return {"label": label and numeric_labels(label), "strengths": strengths}


def numeric_labels(text: str) -> str | list[str]:
    """Several, with commas between them, are tags."""
    labels = [numeric_label(each) for each in text.split(",")]
    return labels if len(labels) > 1 else labels[0]


def numeric_label(text: str) -> str:
    """+1 and 1.0 are the class 1."""
    return (
        str(int(float(text))) if PLAIN_NUMBER.fullmatch(text) and float(text).is_integer() else text
    )


def _snow_item(text: str) -> tuple[str, float]:
    if not (match := _SNOW_ITEM.fullmatch(text)):
        raise ValueError(f"expected an item such as 12 or 12(0.5), got {text.strip()[:40]!r}")
    return match[1].lstrip("0") or "0", float(match[2] or 1)


def _libsvm_item(text: str) -> tuple[str, float]:
    if not (match := _LIBSVM_ITEM.fullmatch(text)):
        raise ValueError(f"expected a feature such as 12:0.5, got {text[:40]!r}")
    return match[1].lstrip("0") or "0", float(match[2])


def _strengths(features: Iterable[tuple[str, float]]) -> dict[str, float]:
    """A repeated feature keeps its largest strength, as in a message."""
    strengths: dict[str, float] = {}
    for name, strength in features:
        strengths[name] = max(strength, strengths.get(name, strength))
    return strengths
