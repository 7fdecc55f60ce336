"""Finds a table's header, and names its columns."""

import logging
from collections import Counter

from snowstream.files.records import Record
from snowstream.files.rows import NOT_UTF8, DamagedFile
from snowstream.files.spellings import plain_number
from snowstream.messages.settings import InputSettings

# A title or an export's details take fewer rows than this.
MAX_ROWS_ABOVE_HEADER = 30

# A name that is also this share of its column's cells is one of the column's values.
MIN_SHARE_OF_VALUE = 0.05

log = logging.getLogger(__name__)


def known_paths(settings: InputSettings) -> list[str]:
    return [*settings.reserved.values(), *settings.label_when, *settings.only, *settings.fields]


def names_any(cells: list[str], known: list[str]) -> bool:
    return not {path.casefold() for path in known}.isdisjoint(map(str.casefold, cells))


def find_header(sample: list[Record], known: list[str]) -> int:
    """The header's place in the sample."""
    rows = [cells if isinstance(cells, list) else [] for _, cells in sample]
    widths = Counter(len(cells) for cells in rows if len(cells) > 1)
    width = widths.most_common(1)[0][0] if widths else 1
    top = list(enumerate(rows[:MAX_ROWS_ABOVE_HEADER]))
    wide = [index for index, cells in top if 2 * sum(map(bool, cells)) > width]
    # A full row is the header or data, so no title can come after it.
    full = next((index for index, cells in top if sum(map(bool, cells)) >= width > 2), len(top))
    named = [index for index, cells in top if index <= full and names_any(cells, known)]
    return next(iter([index for index in named if index in wide] or named or wide), 0)


def header_cells(record: Record) -> list[str]:
    line, header = record
    if isinstance(header, str):
        raise DamagedFile(f"line {line}, the header: {header}.")
    if any("\udc80" <= character <= "\udcff" for name in header for character in name):
        raise DamagedFile(f"line {line}, the header: {NOT_UTF8}.")
    return header


def check_is_header(line: int, header: list[str], below: list[Record], known: list[str]) -> None:
    """Refuses a first row that is an example: its cells would become the names of the fields."""
    if names_any(header, known):
        return
    if value := _value_among(header, below):
        raise DamagedFile(
            f"line {line} seems to be an example, since it has {value[:40]!r}, so the header is "
            "missing. Name the columns, as in --columns label,text. If that line is the header, "
            "give its own names."
        )
    # A name above a number shows a header. Text above text shows nothing.
    rows = [cells for _, cells in below if isinstance(cells, list)]
    if not any(plain_number(cell, ".") for cells in rows for cell in cells):
        log.warning(
            "Line %d is taken for the header. If it is an example, use --columns.",
            line,
        )


def _value_among(header: list[str], below: list[Record]) -> str | None:
    numbers = [name for name in header if plain_number(name, ".") or plain_number(name, ",")]
    # Columns may be named by position or by year.
    counts = [int(name) for name in numbers if name.isdecimal() and len(name) < 10]
    if numbers and not (len(counts) == len(numbers) > 1 and counts == sorted(set(counts))):
        return numbers[0]
    rows = [cells for _, cells in below if isinstance(cells, list) and cells != header]
    repeats = Counter(
        name for cells in rows for name, cell in zip(header, cells, strict=False) if name == cell
    )
    needed = max(2, MIN_SHARE_OF_VALUE * len(rows))
    return next((name for name, count in repeats.items() if name and count >= needed), None)


def name_columns(header: list[str], settings: InputSettings) -> dict[str, list[int]]:
    """The places of each name's columns. One that the settings name takes their letter case."""
    known = known_paths(settings)
    spellings = {path.casefold(): path for path in known}
    single_labels = [x.label for x in settings.targets.values() if x.task != "tags"]
    columns: dict[str, list[int]] = {}
    for index, written in enumerate(header):
        name = written if written in known else spellings.get(written.casefold(), written)
        if name in columns and name in (settings.id, settings.weight, *single_labels):
            raise DamagedFile(
                f"two columns are named {name!r}, and a row has only one. Rename one."
            )
        if name:
            columns.setdefault(name, []).append(index)
    return columns
