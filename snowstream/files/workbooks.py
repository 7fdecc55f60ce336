"""Excel and OpenDocument workbooks: one sheet is read as a table. Needs the extra `files`."""

import logging
from collections.abc import Iterator
from datetime import date, time, timedelta
from itertools import islice
from typing import IO

from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from snowstream.files.header import MAX_ROWS_ABOVE_HEADER, known_paths, names_any
from snowstream.files.options import FileOptions
from snowstream.files.records import Record
from snowstream.files.rows import DamagedFile, Rows, in_chunks
from snowstream.files.tables import read_table
from snowstream.messages.display import some
from snowstream.messages.settings import InputSettings

MAX_NAMED_SHEETS = 20

log = logging.getLogger(__name__)


def read_workbook(file: IO[bytes], settings: InputSettings, options: FileOptions) -> Iterator[Rows]:
    try:
        sheet = _choose_sheet(CalamineWorkbook.from_filelike(file), settings, options.sheet)
    except CalamineError as error:
        raise DamagedFile(
            f"it cannot be read as a workbook ({error}). If it is an archive, unpack it. "
            "If it has a password, save it without one."
        ) from None
    if sheet and sheet.end:
        for rows in in_chunks(read_table(_records(sheet), settings, options.columns, None)):
            yield rows._replace(fraction_read=max(rows.lines, default=0) / (sheet.end[0] + 1))


def _choose_sheet(
    book: CalamineWorkbook, settings: InputSettings, name: str | None
) -> CalamineSheet | None:
    if name in book.sheet_names:
        return book.get_sheet_by_name(name, load_merged_cells=False)
    if name:
        listed = some(book.sheet_names, MAX_NAMED_SHEETS)
        raise DamagedFile(f"it has no sheet {name!r}. Its sheets are: {listed}.")
    shown = (
        book.get_sheet_by_name(each.name, load_merged_cells=False)
        for each in book.sheets_metadata
        if each.typ == SheetTypeEnum.WorkSheet and each.visible == SheetVisibleEnum.Visible
    )
    if len(sheets := [sheet for sheet in shown if sheet.end]) < 2:
        return next(iter(sheets), None)
    named = [sheet for sheet in sheets if _names_a_column(sheet, known_paths(settings))]
    listed = some([sheet.name for sheet in sheets], MAX_NAMED_SHEETS)
    if len(named) != 1:
        raise DamagedFile(f"it has several sheets: {listed}. Choose one with --sheet.")
    log.warning(
        "Of the sheets %s, only %r is read, since it has a column that the settings name. "
        "To read another, name it with --sheet.",
        listed,
        named[0].name,
    )
    return named[0]


def _names_a_column(sheet: CalamineSheet, known: list[str]) -> bool:
    top = islice(_records(sheet), MAX_ROWS_ABOVE_HEADER)
    return any(names_any([cell.strip() for cell in cells], known) for _, cells in top)


def _records(sheet: CalamineSheet) -> Iterator[Record]:
    for number, cells in enumerate(sheet.iter_rows(), start=1):
        yield number, [cell if type(cell) is str else _text(cell) for cell in cells]


def _text(value: object) -> str:
    """As a table in text would best have it, so that both give the same message."""
    if isinstance(value, float):
        return repr(value).removesuffix(".0")
    if isinstance(value, date | time):
        return value.isoformat()
    return str(value.total_seconds() if isinstance(value, timedelta) else value).lower()
