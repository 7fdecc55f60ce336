"""The file of predictions that `predict` or `test` writes, in the format that its name asks for."""

import csv
import io
import json
import re
import zlib
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path

from pydantic_core import from_json

from snowstream.errors import UsageError
from snowstream.files.outputs import write_output
from snowstream.messages.settings import OutputSettings
from snowstream.messages.targets import UNNAMED, Target
from snowstream.messages.writer import PredictionWriter

ANSWER_COLUMNS = {
    "class": ("prediction", "confidence", "actual"),
    "tags": ("prediction", "top", "actual"),
    "number": ("prediction", "low", "high", "actual"),
}
REASON_COLUMNS = ("field", "value", "weight", "words")

_SEPARATORS = {".csv": ",", ".tsv": "\t"}
_MSGPACK_SUFFIXES = (".msgpack", ".mpk")
_UNWRITTEN_SUFFIXES = (".arff", ".avro", ".ods", ".parquet", ".xls", ".xlsx")
_GZIP_FRAMING = 31
_STRUCTURES = (bool, list, dict)

# What a spreadsheet would run. A signed number, such as the label -1, is harmless.
_FORMULA = re.compile(r"(?![-+]\d+(\.\d+)?\Z)(\s*[-=+@]|[\t\r])", re.ASCII)


def writer_for(path: Path | None, settings: OutputSettings, model: str) -> PredictionWriter:
    if path and _suffix(path) in _UNWRITTEN_SUFFIXES:
        raise UsageError(
            f"Predictions cannot be written as {_suffix(path)}. "
            "Give a name that ends in .csv, .tsv, .jsonl or .msgpack."
        )
    encoding = "msgpack" if path and _suffix(path) in _MSGPACK_SUFFIXES else "json"
    return PredictionWriter(settings.model_copy(update={"format": encoding}), model)


def write_predictions(
    path: Path, chunks: Iterable[list[bytes]], settings: OutputSettings, targets: dict[str, Target]
) -> None:
    blocks: Iterable[bytes]
    if separator := _SEPARATORS.get(_suffix(path)):
        header = _header(settings, targets)
        rows = ([_cells(value, header) for value in chunk] for chunk in chunks)
        blocks = chain([_table([header], separator)], (_table(each, separator) for each in rows))
    else:
        ending = b"" if _suffix(path) in _MSGPACK_SUFFIXES else b"\n"
        blocks = (ending.join([*chunk, b""]) for chunk in chunks)
    write_output(path, _gzipped(blocks) if path.suffix.lower() == ".gz" else blocks)


def _suffix(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix


def _header(settings: OutputSettings, targets: dict[str, Target]) -> list[str]:
    numbers = range(1, settings.reasons + 1)
    reasons = [f"reason_{number}.{key}" for number in numbers for key in REASON_COLUMNS]
    return [
        "id",
        *(_column(name, key) for name, x in targets.items() for key in ANSWER_COLUMNS[x.task]),
        "source",
        *(f"input.{path}" for path in settings.include),
        *(_column(name, key) for name in targets for key in reasons),
    ]


def _column(target: str, key: str) -> str:
    return f"{target}.{key}" if target else key


def _cells(value: bytes, header: list[str]) -> list[object]:
    prediction = from_json(value)
    for name, answer in prediction.get("targets", {UNNAMED: prediction}).items():
        if interval := answer.get("interval"):
            answer["low"], answer["high"] = interval
        for number, reason in enumerate(answer.get("reasons", ()), 1):
            answer |= {f"reason_{number}.{key}": part for key, part in reason.items()}
        if name:
            prediction |= {_column(name, key): cell for key, cell in answer.items()}
    for path, copied in prediction.get("input", {}).items():
        prediction[f"input.{path}"] = copied
    return [_cell(prediction.get(column)) for column in header]


def _cell(value: object) -> object:
    if isinstance(value, str):
        return f"'{value}" if _FORMULA.match(value) else value
    return json.dumps(value, ensure_ascii=False) if isinstance(value, _STRUCTURES) else value


def _table(rows: Iterable[Iterable[object]], separator: str) -> bytes:
    text = io.StringIO()
    csv.writer(text, delimiter=separator, quoting=csv.QUOTE_NONNUMERIC).writerows(rows)
    return text.getvalue().encode()


def _gzipped(blocks: Iterable[bytes]) -> Iterator[bytes]:
    compressor = zlib.compressobj(wbits=_GZIP_FRAMING)
    yield from map(compressor.compress, blocks)
    yield compressor.flush()
