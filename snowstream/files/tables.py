"""CSV and TSV: finds the separator and the header, and makes a message of each row."""

import logging
from collections.abc import Iterable, Iterator
from io import BufferedReader
from itertools import chain, islice

from snowstream.files.cells import CellValues, choose_converters, is_units_row
from snowstream.files.header import find_layout, header_cells, name_columns
from snowstream.files.lines import text_lines
from snowstream.files.records import Line, Record, split_records
from snowstream.files.rows import NOT_UTF8, Row, encode
from snowstream.messages.settings import InputSettings

# The start of a table shows its separator, its header and how it spells numbers and dates.
SAMPLE_LINES = 1000
SAMPLE_CHARACTERS = 1_000_000

_SEPARATORS = ",\t;|"
_TOTALS = {"total", "totals", "grand total", "sum"}

log = logging.getLogger(__name__)


def read_table(stream: BufferedReader, settings: InputSettings) -> Iterator[Row]:
    lines = text_lines(stream)
    start = _take_sample(lines)
    known = [*settings.reserved.values(), *settings.label_when, *settings.only, *settings.fields]
    samples = {mark: list(_filled(split_records(start, mark))) for mark in _SEPARATORS}
    layouts = {mark: find_layout(sample, known) for mark, sample in samples.items()}
    separator = max(layouts, key=layouts.__getitem__)
    records = _filled(split_records(chain(start, lines), separator))
    top = list(islice(records, layouts[separator].header_index + 1))
    if not top:
        return
    if len(top) > 1:
        log.warning("Line %d is taken for the header; what is above it is left out.", top[-1][0])
    header = header_cells(top[-1])
    columns = name_columns(top[-1][0], header, known)
    texts = _texts_by_column(samples[separator][len(top) :], columns)
    if is_units_row(texts):
        yield next(records)[0], "it is a row of units, not an example"
    converters = choose_converters(texts, separator, settings)
    plan = [(name, at, CellValues(converters[name], len(columns))) for name, at in columns.items()]
    for line, cells in _without_totals(records):
        if isinstance(cells, str):
            yield line, cells
        elif cells != header:  # Files that were joined repeat it.
            yield line, _message(cells, plan, len(header))


def _take_sample(lines: Iterator[Line]) -> list[Line]:
    sample, size = [], 0
    for line in lines:
        sample.append(line)
        size += len(line[1] or "")
        if len(sample) == SAMPLE_LINES or size >= SAMPLE_CHARACTERS:
            break
    return sample


def _filled(records: Iterable[Record]) -> Iterator[Record]:
    """Trims cells, and leaves out empty rows and the fences around a table pasted from Markdown."""
    for line, cells in records:
        if isinstance(cells, list):
            cells = list(map(str.strip, cells))
        if any(cells) and not (len(cells) == 1 and cells[0].startswith("```")):
            yield line, cells


def _texts_by_column(sample: list[Record], columns: dict[str, int]) -> dict[str, list[str]]:
    rows = [cells if isinstance(cells, list) else [] for _, cells in sample]
    return {
        name: [cells[index] if index < len(cells) else "" for cells in rows]
        for name, index in columns.items()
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


def _message(cells: list[str], plan: list[tuple[str, int, CellValues]], width: int) -> bytes | str:
    if len(cells) <= plan[-1][1] or any(cells[width:]):
        return f"it has {len(cells)} cells, and the header has {width}. Check its separators"
    try:
        return encode({name: values[cells[at]] for name, at, values in plan})
    except UnicodeEncodeError:
        return NOT_UTF8
    except RecursionError:
        return "a cell's lists are nested too deeply"
