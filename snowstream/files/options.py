"""What a user may say about a file, where the file itself does not."""

from enum import StrEnum, auto
from typing import NamedTuple

STDIN = "-"

# Beyond this share of bad rows, the fault is likely in how the file is read, and not in a row.
MAX_BAD_PERCENT = 5.0


class Format(StrEnum):
    """The formats that are read, by the names that `--format` takes."""

    JSONL = auto()
    JSON = auto()
    MSGPACK = auto()
    CSV = auto()
    EXCEL = auto()
    PARQUET = auto()
    ARFF = auto()
    FASTTEXT = auto()
    VW = auto()
    LIBSVM = auto()
    SNOW = auto()


class FileOptions(NamedTuple):
    """The command's flags for its file. What is None is found out from the file."""

    format: Format | None = None
    encoding: str | None = None
    separator: str | None = None
    columns: list[str] | None = None
    """The names of the columns of a table that has no header."""

    sheet: str | None = None
    max_bad_percent: float = MAX_BAD_PERCENT


NO_OPTIONS = FileOptions()


def display_name(file: str) -> str:
    return "stdin" if file == STDIN else file
