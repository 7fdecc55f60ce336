"""Finds a table's header, and names its columns."""

from collections import Counter
from typing import NamedTuple

from snowstream.files.records import Record
from snowstream.files.rows import NOT_UTF8, DamagedFile

# A title or an export's details take fewer rows than this.
MAX_ROWS_ABOVE_HEADER = 30


class Layout(NamedTuple):
    """A guess at where a table's header is. A better guess compares as greater."""

    names_known_column: bool
    rows_that_fit: int
    width: int
    header_index: int


def find_layout(sample: list[Record], known: list[str]) -> Layout:
    rows = [cells if isinstance(cells, list) else [] for _, cells in sample]
    widths = Counter(len(cells) for cells in rows if len(cells) > 1)
    width, rows_that_fit = widths.most_common(1)[0] if widths else (1, 0)
    names = {path.casefold() for path in known}
    top = list(enumerate(rows[:MAX_ROWS_ABOVE_HEADER]))
    wide = [index for index, cells in top if 2 * sum(map(bool, cells)) > width]
    named = [index for index, cells in top if names & {cell.casefold() for cell in cells}]
    # A full row is the header or data, so no title can come after it.
    full = next((index for index, cells in top if sum(map(bool, cells)) >= width > 2), len(top))
    named = [index for index in named if index <= full]
    header_index = next(iter([index for index in named if index in wide] or named or wide), 0)
    return Layout(bool(named), rows_that_fit, width, header_index)


def header_cells(record: Record) -> list[str]:
    line, header = record
    if isinstance(header, str):
        raise DamagedFile(f"line {line}, the header: {header}.")
    if any("\udc80" <= character <= "\udcff" for name in header for character in name):
        raise DamagedFile(f"line {line}, the header: {NOT_UTF8}.")
    return header


def name_columns(line: int, header: list[str], known: list[str]) -> dict[str, int]:
    """Each named column's place. One that the settings name takes their letter case."""
    spellings = {path.casefold(): path for path in known}
    columns: dict[str, int] = {}
    for index, written in enumerate(header):
        name = written if written in known else spellings.get(written.casefold(), written)
        if name in columns:
            raise DamagedFile(
                f"line {line}, the header: two columns are named {name!r}. "
                "Rename one, or add a header if the table has none."
            )
        if name:
            columns[name] = index
    return columns
