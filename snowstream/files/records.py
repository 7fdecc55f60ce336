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
    while (line := feed.start_record()) is not None:
        number, text = line
        if text is None:
            yield number, TOO_LONG
        elif '"' not in text:
            yield number, text.split(separator)
        else:
            feed.hand_over(text)
            try:
                cells = next(reader)
            except csv.Error:
                cells = None
            if cells is None or (separator == "\t" and _are_rows(cells, text, feed.continued)):
                feed.take_back()
                # Many programs write tab-separated text with no quoting at all.
                yield number, text.split(separator) if separator == "\t" else _BAD_QUOTE
            else:
                yield number, cells


def _are_rows(cells: list[str], first: str, continued: list[Line]) -> bool:
    """Whether two stray quotes joined several whole rows into one."""
    tabs = {(text or "").count("\t") for _, text in continued}
    return tabs == {first.count("\t")} and any("\t" in cell for cell in cells)


class _Feed:
    """Gives the csv module its lines, and takes back those that a bad row swallowed."""

    def __init__(self, lines: Iterator[Line]) -> None:
        self._lines = lines
        self._returned: deque[Line] = deque()
        self._first: str | None = None
        self._size = 0
        self.continued: list[Line] = []

    def start_record(self) -> Line | None:
        return self._returned.popleft() if self._returned else next(self._lines, None)

    def hand_over(self, first: str) -> None:
        self._first, self._size, self.continued = first, len(first), []

    def take_back(self) -> None:
        self._returned.extend(self.continued)

    def __iter__(self) -> Iterator[str]:
        return self

    def __next__(self) -> str:
        text, self._first = self._first, None
        # No line is taken back twice, which keeps the time linear.
        if text is None and not self._returned and self._size <= MAX_MESSAGE_BYTES:
            self.continued.append(next(self._lines))
            text = self.continued[-1][1]
            self._size += len(text or "") + 1
        if text is None:
            raise StopIteration
        return text + "\n"
