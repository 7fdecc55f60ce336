"""The file of predictions that `predict` or `test` writes, in the format that its name asks for."""

import csv
import io
import json
import re
import zlib
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path

from snowstream.files.outputs import write_output
from snowstream.messages.settings import OutputSettings
from snowstream.messages.writer import PredictionWriter

COLUMNS = ("id", "prediction", "confidence", "actual", "source")

_SEPARATORS = {".csv": ",", ".tsv": "\t"}
_MSGPACK_SUFFIXES = (".msgpack", ".mpk")
_GZIP_FRAMING = 31

# What a spreadsheet would run. A signed number, such as the label -1, is harmless.
_FORMULA = re.compile(r"(?![-+]\d+(\.\d+)?\Z)(\s*[-=+@]|[\t\r])", re.ASCII)


def writer_for(path: Path | None, settings: OutputSettings, model: str) -> PredictionWriter:
    encoding = "msgpack" if path and _suffix(path) in _MSGPACK_SUFFIXES else "json"
    return PredictionWriter(settings.model_copy(update={"format": encoding}), model)


def write_predictions(path: Path, chunks: Iterable[list[bytes]]) -> None:
    blocks: Iterable[bytes]
    if separator := _SEPARATORS.get(_suffix(path)):
        tables = chain([[COLUMNS]], (map(_cells, chunk) for chunk in chunks))
        blocks = (_table(rows, separator) for rows in tables)
    else:
        ending = b"" if _suffix(path) in _MSGPACK_SUFFIXES else b"\n"
        blocks = (ending.join([*chunk, b""]) for chunk in chunks)
    write_output(path, _gzipped(blocks) if path.suffix.lower() == ".gz" else blocks)


def _suffix(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix


def _cells(value: bytes) -> list[object]:
    prediction = json.loads(value)
    cells = [prediction.get(column) for column in COLUMNS]
    return [
        f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell for cell in cells
    ]


def _table(rows: Iterable[Iterable[object]], separator: str) -> bytes:
    text = io.StringIO()
    csv.writer(text, delimiter=separator, quoting=csv.QUOTE_NONNUMERIC).writerows(rows)
    return text.getvalue().encode()


def _gzipped(blocks: Iterable[bytes]) -> Iterator[bytes]:
    compressor = zlib.compressobj(wbits=_GZIP_FRAMING)
    yield from map(compressor.compress, blocks)
    yield compressor.flush()
