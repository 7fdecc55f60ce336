"""The files that a command writes: checked before the work, and written whole or not at all."""

import os
import sys
import tempfile
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path

from snowstream.errors import UsageError
from snowstream.files.options import STDIN
from snowstream.snapshots.atomic import write_atomically


def check_outputs(outputs: Mapping[str, Path | None], inputs: Iterable[str | Path | None]) -> None:
    """Refuses an output, named by its option, that cannot be written or would destroy a file."""
    read = [status for source in inputs if source for status in _statuses(source)]
    options_by_path: dict[str, str] = {}
    for option, path in outputs.items():
        if path is None:
            continue
        if (other := options_by_path.setdefault(os.path.realpath(path), option)) != option:
            raise UsageError(f"{other} and {option} both name {path}. Give each its own file.")
        try:
            _check_output(option, path, read)
        except OSError as error:
            raise UsageError(f"Cannot write {option} {path}: {error.strerror}.") from None


def write_output(path: Path, blocks: Iterable[bytes]) -> None:
    try:
        write_atomically(Path(os.path.realpath(path)), blocks)
    except OSError as error:
        raise UsageError(f"Cannot write {path}: {error.strerror}.") from None


def _check_output(option: str, path: Path, read: list[os.stat_result]) -> None:
    with suppress(FileNotFoundError, NotADirectoryError):
        path.stat()  # From Python 3.14 on, the tests below hide any error.
    if path.is_dir():
        raise UsageError(f"{option} {path} is a folder. Name a file.")
    if str(path) == STDIN or (path.exists() and not path.is_file()):
        raise UsageError(f"{option} {path} is not a regular file. Name one.")
    if path.exists() and any(os.path.samestat(path.stat(), status) for status in read):
        raise UsageError(f"{option} {path} would overwrite an input. Name another file.")
    nearest = next(folder for folder in Path(os.path.realpath(path)).parents if folder.exists())
    tempfile.TemporaryFile(dir=nearest).close()


def _statuses(source: str | Path) -> list[os.stat_result]:
    """Of a file, or of the files in a model's folder. Its reader reports one that is missing."""
    with suppress(OSError):
        if source == STDIN:
            return [os.fstat(sys.stdin.fileno())]
        path = Path(source)
        return [each.stat() for each in (path.iterdir() if path.is_dir() else [path])]
    return []
