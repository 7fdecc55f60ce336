"""CSV and TSV: finds the separator and the header, and makes a message of each row."""

import logging
from collections import Counter
from collections.abc import Iterable, Iterator
from io import BufferedReader
from itertools import chain, islice
from typing import NamedTuple

from snowstream.messages.files.cells import Converter, choose_converters
from snowstream.messages.files.lines import text_lines
from snowstream.messages.files.records import Line, Record, split_records
from snowstream.messages.files.rows import NOT_UTF8, DamagedFile, Row, encode
from snowstream.messages.settings import InputSettings

# The start of a table shows its separator, its header and how it spells numbers and dates.
SAMPLE_LINES = 1000
SAMPLE_CHARACTERS = 1_000_000

# A title or an export's details take fewer rows than this.
MAX_ROWS_ABOVE_HEADER = 30

_SEPARATORS = ",\t;|"
_TOTALS = {"total", "totals", "grand total", "sum"}

log = logging.getLogger(__name__)


class _Layout(NamedTuple):
    """One way to read the table's start. A better way compares as greater."""

    names_known_column: bool
    rows_that_fit: int
    width: int
    header_index: int


def read_table(stream: BufferedReader, settings: InputSettings) -> Iterator[Row]:
    lines = text_lines(stream)
    start = _take_sample(lines)
    known = [*settings.reserved.values(), *settings.label_when, *settings.only, *settings.fields]
    samples = {mark: list(_filled(split_records(start, mark))) for mark in _SEPARATORS}
    layouts = {mark: _find_layout(sample, known) for mark, sample in samples.items()}
    separator = max(layouts, key=layouts.__getitem__)
    header_index = layouts[separator].header_index
    records = _filled(split_records(chain(start, lines), separator))
    above = list(islice(records, header_index + 1))
    if not above:
        return
    line, header = above.pop()
    if above:
        log.warning("Line %d is taken for the header, and what is above it is left out.", line)
    columns = _name_columns(line, header, known)
    sample = [cells for _, cells in samples[separator][header_index + 1 :]]
    texts = {
        name: [cells[index] for cells in sample if isinstance(cells, list) and index < len(cells)]
        for name, index in columns.items()
    }
    converters = choose_converters(texts, separator, settings)
    plan = [(name, index, converters[name]) for name, index in columns.items()]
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
            cells = [cell.strip() for cell in cells]
        if any(cells) and not (len(cells) == 1 and cells[0].startswith("```")):
            yield line, cells


def _find_layout(sample: list[Record], known: list[str]) -> _Layout:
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
    return _Layout(bool(named), rows_that_fit, width, header_index)


def _name_columns(line: int, header: list[str] | str, known: list[str]) -> dict[str, int]:
    """Each named column's place. One that the settings name takes their letter case."""
    if isinstance(header, str):
        raise DamagedFile(f"line {line}, the header: {header}.")
    if any("\udc80" <= character <= "\udcff" for name in header for character in name):
        raise DamagedFile(f"line {line}, the header: {NOT_UTF8}.")
    spellings = {path.casefold(): path for path in set(known) - set(header)}
    columns: dict[str, int] = {}
    for index, written in enumerate(header):
        name = spellings.get(written.casefold(), written)
        if name in columns:
            raise DamagedFile(
                f"line {line}, the header: two columns are named {name!r}. "
                "Rename one, or add a header if the table has none."
            )
        if name:
            columns[name] = index
    return columns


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


def _message(cells: list[str], plan: list[tuple[str, int, Converter]], width: int) -> bytes | str:
    if len(cells) <= plan[-1][1] or any(cells[width:]):
        return f"it has {len(cells)} cells, and the header has {width}. Check its separators"
    fields = {name: convert(cell) if (cell := cells[at]) else None for name, at, convert in plan}
    try:
        return encode(fields)
    except UnicodeEncodeError:
        return NOT_UTF8
