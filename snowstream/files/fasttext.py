"""fastText's examples: on each line, a text and `__label__NAME`."""

import re
from collections.abc import Iterator
from io import BufferedReader

from snowstream.files.rows import Row
from snowstream.files.sparse import read_lines, under_paths
from snowstream.messages.settings import InputSettings

TEXT_FIELD = "text"

_LABEL = re.compile(r"__label__(?<!\S__label__)(\S+)\s*")


def read_fasttext(stream: BufferedReader, settings: InputSettings) -> Iterator[Row]:
    place = under_paths(settings)

    def parse(line: str) -> dict[str, object]:
        parts = _LABEL.split(line)
        labels = parts[1::2]
        label = labels if len(labels) > 1 else next(iter(labels), None)
        return place({"label": label}) | {TEXT_FIELD: "".join(parts[::2]).strip()}

    return read_lines(stream, parse)
