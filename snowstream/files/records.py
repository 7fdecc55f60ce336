"""Splits a table into rows of cells, such that a stray quote costs no row but its own."""

from collections import deque
from collections.abc import Iterable, Iterator
from importlib.util import find_spec, module_from_spec
from types import ModuleType

from snowstream.files.rows import TOO_LONG
from snowstream.messages.limits import MAX_MESSAGE_BYTES

Line = tuple[int, str | None]

# A row's first line, and its cells or the reason why it has none.
Record = tuple[int, list[str] | str]

# Fewer lines of a text may have as many commas as a row has by chance. Tabs are rare in a text.
MIN_JOINED_ROWS = 10

_BAD_QUOTE = 'a quote is not closed, or text follows it. Inside quotes, write a quote as ""'


def _load_own_csv() -> ModuleType:
    """The limit on a cell is state of the `_csv` module. A second instance has its own."""
    spec = find_spec("_csv")
    assert spec and spec.loader
    module = module_from_spec(spec)
    spec.loader.exec_module(module)
    module.field_size_limit(MAX_MESSAGE_BYTES)
    return module


csv = _load_own_csv()


def split_records(lines: Iterable[Line], separator: str) -> Iterator[Record]:
    feed = _Feed(iter(lines))
    reader = csv.reader(feed, delimiter=separator, skipinitialspace=True, strict=True)
    escaped_reader = csv.reader(
        feed, delimiter=separator, skipinitialspace=True, strict=True, escapechar="\\"
    )
    has_escapes = False
    while (line := feed.start_record()) is not None:
        number, text = line
        if text is None:
            yield number, TOO_LONG
        elif '"' not in text:
            yield number, text.split(separator)
        else:
            feed.hand_over(text)
            cells = _next_cells(reader)
            is_suspect = has_escapes or cells is None or _is_split_at_escape(cells, text)
            if is_suspect and feed.has_escaped_quote():
                feed.hand_over(text, again=feed.continued)
                cells = _next_cells(escaped_reader)
                has_escapes = has_escapes or cells is not None
            if cells is None or _are_rows(cells, text, feed.continued, separator):
                feed.take_back()
                # Many programs write tab-separated text with no quoting at all.
                yield number, text.split(separator) if separator == "\t" else _BAD_QUOTE
            else:
                yield number, cells


def _next_cells(reader: Iterator[list[str]]) -> list[str] | None:
    try:
        return next(reader)
    except csv.Error:
        return None


def _is_split_at_escape(cells: list[str], text: str) -> bool:
    """Whether an escaped quote ended a cell, and left the closing quote bare in a later one."""
    if "\n" in "".join(cells) or not any(cell.endswith("\\") for cell in cells):
        return False
    return any(cell.endswith('"') and cell.replace('"', '""') not in text for cell in cells)


def _are_rows(cells: list[str], first: str, continued: list[Line], separator: str) -> bool:
    """Whether two stray quotes joined several whole rows into one."""
    if len(continued) < (1 if separator == "\t" else MIN_JOINED_ROWS):
        return False
    counts = {(text or "").count(separator) for _, text in continued}
    return counts == {first.count(separator)} and any(separator in cell for cell in cells)


class _Feed:
    """Gives the csv module its lines, and takes back those that a bad row swallowed."""

    def __init__(self, lines: Iterator[Line]) -> None:
        self._lines = lines
        self._returned: deque[Line] = deque()
        self._again: deque[Line] = deque()
        self._first = ""
        self._is_started = False
        self._size = 0
        self.continued: list[Line] = []

    def start_record(self) -> Line | None:
        if self._again:
            self._returned.extend(self._again)
            self._again.clear()
        return self._returned.popleft() if self._returned else next(self._lines, None)

    def hand_over(self, first: str, again: Iterable[Line] = ()) -> None:
        """`again` has the lines that came after it in an earlier try."""
        self._again.extend(again)
        self._first, self._is_started, self._size, self.continued = first, False, len(first), []

    def has_escaped_quote(self) -> bool:
        return '\\"' in self._first or any('\\"' in (text or "") for _, text in self.continued)

    def take_back(self) -> None:
        self._returned.extend(self.continued)

    def __iter__(self) -> Iterator[str]:
        return self

    def __next__(self) -> str:
        text = None
        if not self._is_started:
            text, self._is_started = self._first, True
        # No line is taken back twice, which keeps the time linear.
        elif not self._returned and self._size <= MAX_MESSAGE_BYTES:
            self.continued.append(self._again.popleft() if self._again else next(self._lines))
            text = self.continued[-1][1]
            self._size += len(text or "") + 1
        if text is None:
            raise StopIteration
        return text + "\n"
