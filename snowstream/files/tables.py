"""Makes a message of each row of a table, whether its cells come from text or from a workbook."""

import logging
from collections.abc import Iterable, Iterator
from itertools import chain

from snowstream.files.cells import CellValues, choose_converters, is_units_row
from snowstream.files.header import (
    check_is_header,
    find_header,
    header_cells,
    known_paths,
    name_columns,
)
from snowstream.files.records import Record
from snowstream.files.rows import Row, encode
from snowstream.messages.settings import InputSettings

# The start of a table shows its header, and how it spells numbers and dates.
SAMPLE_ROWS = 1000
SAMPLE_CHARACTERS = 1_000_000

_TOTALS = {"total", "totals", "grand total", "sum"}

log = logging.getLogger(__name__)


def read_table(
    records: Iterable[Record],
    settings: InputSettings,
    names: list[str] | None,
    separator: str | None,
) -> Iterator[Row]:
    """`names` stand in for a header. `separator` is None where numbers are not spelled by users."""
    records, known = _filled(records), known_paths(settings)
    if not (sample := _take_sample(records)):
        return
    if names:
        header = names
    else:
        at = find_header(sample, known)
        line, header, sample = sample[at][0], header_cells(sample[at]), sample[at + 1 :]
        check_is_header(line, header, sample, known)
        if at:
            log.warning("Line %d is taken for the header; what is above it is left out.", line)
    columns = name_columns(header, settings)
    texts = _texts_by_column([record for record in sample if record[1] != header], columns)
    if is_units_row(texts):
        yield sample.pop(0)[0], "it is a row of units, not an example"
        texts = {name: column[len(columns[name]) :] for name, column in texts.items()}
    converters = choose_converters(texts, separator, settings)
    values = {name: CellValues(converters[name], len(columns)) for name in columns}
    maker = _MessageMaker(columns, values, len(header))
    for line, cells in _without_totals(chain(sample, records)):
        if isinstance(cells, str):
            yield line, cells
        elif cells != header:  # Files that were joined repeat it.
            yield line, maker.message(cells)


class _MessageMaker:
    """Makes a row's message. Columns of one name give one list."""

    def __init__(
        self, columns: dict[str, list[int]], values: dict[str, CellValues], width: int
    ) -> None:
        plan = [(name, places, values[name]) for name, places in columns.items()]
        self._single = [(name, places[0], cells) for name, places, cells in plan if not places[1:]]
        self._repeated = [(name, places, cells) for name, places, cells in plan if places[1:]]
        self._last, self._width = max(chain(*columns.values())), width

    def message(self, cells: list[str]) -> bytes | str:
        if len(cells) <= self._last or any(cells[self._width :]):
            return (
                f"it has {len(cells)} cells, and the table has {self._width} columns. "
                "Check its separators"
            )
        fields = {name: values[cells[at]] for name, at, values in self._single}
        for name, places, values in self._repeated:
            fields[name] = [values[cells[at]] for at in places if cells[at]]
        return encode(fields)


def _take_sample(records: Iterator[Record]) -> list[Record]:
    sample, size = [], 0
    for record in records:
        sample.append(record)
        size += sum(map(len, record[1]))
        if len(sample) == SAMPLE_ROWS or size >= SAMPLE_CHARACTERS:
            break
    return sample


def _filled(records: Iterable[Record]) -> Iterator[Record]:
    """Trims cells, and leaves out empty rows and the fences around a table pasted from Markdown."""
    for line, cells in records:
        if isinstance(cells, list):
            cells = list(map(str.strip, cells))
        if any(cells) and not (len(cells) == 1 and cells[0].startswith("```")):
            yield line, cells


def _texts_by_column(sample: list[Record], columns: dict[str, list[int]]) -> dict[str, list[str]]:
    rows = [cells if isinstance(cells, list) else [] for _, cells in sample]
    return {
        name: [cells[at] if at < len(cells) else "" for cells in rows for at in places]
        for name, places in columns.items()
    }


def _without_totals(records: Iterator[Record]) -> Iterator[Record]:
    held: list[Record] = []
    for record in records:
        yield from held
        cells = record[1]
        is_total = isinstance(cells, list) and cells[0].casefold() in _TOTALS and not all(cells)
        held = [record] if is_total else []
        if not is_total:
            yield record
    for line, _ in held:
        yield line, "it is a row of totals, not an example"
