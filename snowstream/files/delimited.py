"""CSV and TSV: finds the separator, and hands the rows on as a table."""

from collections.abc import Iterator
from io import BufferedReader
from itertools import chain

from snowstream.files.lines import text_lines
from snowstream.files.options import FileOptions
from snowstream.files.records import Line, split_records
from snowstream.files.rows import Row
from snowstream.files.tables import read_table
from snowstream.messages.settings import InputSettings

# This much shows the separator, in about a hundredth of a second.
MAX_SNIFFED_CHARACTERS = 30_000

# Where several fit equally well, the first is taken.
_SEPARATORS = ",\t;|"


def read_csv(
    stream: BufferedReader, settings: InputSettings, options: FileOptions
) -> Iterator[Row]:
    lines = text_lines(stream)
    start = _take_start(lines)
    separator = options.separator or _find_separator("\n".join(text or "" for _, text in start))
    records = split_records(chain(start, lines), separator)
    return read_table(records, settings, options.columns, separator)


def _take_start(lines: Iterator[Line]) -> list[Line]:
    start, size = [], 0
    for line in lines:
        start.append(line)
        size += len(line[1] or "") + 1
        if size >= MAX_SNIFFED_CHARACTERS:
            break
    return start


def _find_separator(text: str) -> str:
    from clevercsv.consistency import ConsistencyDetector
    from clevercsv.dialect import SimpleDialect

    # Left to choose the quote as well, CleverCSV takes the lines of a long quoted text for rows.
    dialects = [SimpleDialect(mark, '"', escape) for escape in ("", "\\") for mark in _SEPARATORS]
    sample = text[: 2 * MAX_SNIFFED_CHARACTERS].replace("\0", "")
    scores = ConsistencyDetector().compute_consistency_scores(sample, dialects)
    return str(max(dialects, key=lambda dialect: scores[dialect].Q or 0).delimiter)
