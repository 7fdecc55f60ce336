"""Labelled streams: a folder of `NAME.jsonl.gz` files, one message a line."""

import gzip
import json
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import typer

SUFFIX = ".jsonl.gz"

# No contender gets `candidates`, since the peers have no use for them.
RESERVED_KEYS = ("id", "label", "candidates")

Fields = dict[str, Any]


class Row(NamedTuple):
    fields: Fields
    label: str


def read_stream(path: Path) -> list[Row]:
    with gzip.open(path, "rt", encoding="utf-8") as lines:
        return [_to_row(json.loads(line)) for line in lines]


def stream_paths(folder: Path, names: Sequence[str] | None = None) -> dict[str, Path]:
    """The named streams, also from folders beneath; or all in the folder itself, smallest first."""
    found = folder.rglob(f"*{SUFFIX}") if names else folder.glob(f"*{SUFFIX}")
    by_size = sorted(found, key=lambda path: path.stat().st_size)
    paths = {path.name.removesuffix(SUFFIX): path for path in by_size}
    if not paths:
        raise typer.BadParameter(f"{folder} holds no *{SUFFIX} file.")
    if missing := [name for name in names or () if name not in paths]:
        raise typer.BadParameter(f"{folder} lacks {missing}. It has {list(paths)}.")
    return {name: paths[name] for name in names or paths}


def read_streams(
    folder: Path, names: Sequence[str] | None = None
) -> Iterator[tuple[str, list[Row]]]:
    for name, path in stream_paths(folder, names).items():
        yield name, read_stream(path)


def _to_row(message: Fields) -> Row:
    fields = {key: value for key, value in message.items() if key not in RESERVED_KEYS}
    return Row(fields, str(message["label"]))
