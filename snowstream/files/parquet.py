"""Parquet, whose columns have their own types. Needs the extra `files`."""

import re
from collections.abc import Iterator
from datetime import date, time, timedelta
from decimal import Decimal
from typing import IO, Any

import pyarrow as pa
from pyarrow.parquet import ParquetFile
from pydantic_core import to_json

from snowstream.files.header import name_columns
from snowstream.files.rows import CHUNK_BYTES, DamagedFile, Rows
from snowstream.messages.settings import InputSettings

# A batch has about a chunk's bytes, by the file's own figures, and at most this many rows.
MAX_BATCH_ROWS = 2000

_PANDAS_INDEX = re.compile(r"__index_level_\d+__")


def read_parquet(file: IO[bytes], settings: InputSettings) -> Iterator[Rows]:
    done = 0
    try:
        source = ParquetFile(
            file, buffer_size=CHUNK_BYTES, pre_buffer=False, coerce_int96_timestamp_unit="us"
        )
        written = source.schema_arrow.names
        named = ["" if _PANDAS_INDEX.fullmatch(name) else name for name in written]
        columns = name_columns(named, settings)
        for batch in source.iter_batches(_batch_rows(source.metadata), use_threads=False):
            rows = zip(*(_column(batch, places) for places in columns.values()), strict=True)
            values = [to_json(dict(zip(columns, row, strict=True))) for row in rows]
            numbers, done = range(done + 1, done + len(values) + 1), done + len(values)
            yield Rows(values, numbers, [], done / max(source.metadata.num_rows, done, 1))
    except (pa.ArrowException, OSError, ValueError, OverflowError) as error:
        place = f" after row {done:,}" if done else ""
        cause = str(error).strip().partition("\n")[0].rstrip(".")
        raise DamagedFile(f"it cannot be read as Parquet{place}: {cause}.") from None


def _batch_rows(metadata: Any) -> int:
    size: int = sum(metadata.row_group(n).total_byte_size for n in range(metadata.num_row_groups))
    return max(1, min(MAX_BATCH_ROWS, int(CHUNK_BYTES * metadata.num_rows / max(size, 1))))


def _column(batch: Any, places: list[int]) -> list[object]:
    """Columns of one name are one list, as in any table."""
    first, *others = (_as_list(batch.column(at)) for at in places)
    if not others:
        return first
    return [[x for x in row if x is not None] for row in zip(first, *others, strict=True)]


def _as_list(array: Any) -> list[object]:
    if _is_plain(array.type):
        values: list[object] = array.to_pylist()
        return values
    array = array.cast(_in_microseconds(array.type), safe=False)
    return list(map(_plain, array.to_pylist(maps_as_pydicts="lossy")))


def _is_plain(type_: Any) -> bool:
    """Whether JSON has its values as they are."""
    if pa.types.is_struct(type_):
        return all(_is_plain(field.type) for field in type_)
    if hasattr(type_, "value_type"):  # A list, or pandas' categories.
        return _is_plain(type_.value_type)
    return str(type_).startswith(("bool", "int", "uint", "float", "double", "string", "large_str"))


def _in_microseconds(type_: Any) -> Any:
    """Python has no nanoseconds, and pyarrow refuses to drop them by itself."""
    if getattr(type_, "unit", None) == "ns":
        if pa.types.is_timestamp(type_):
            return pa.timestamp("us", type_.tz)
        return pa.duration("us") if pa.types.is_duration(type_) else pa.time64("us")
    if pa.types.is_struct(type_):
        return pa.struct([field.with_type(_in_microseconds(field.type)) for field in type_])
    if pa.types.is_map(type_):
        return pa.map_(type_.key_type, _in_microseconds(type_.item_type))
    if pa.types.is_list(type_) or pa.types.is_large_list(type_):
        return pa.large_list(type_.value_field.with_type(_in_microseconds(type_.value_type)))
    return type_


def _plain(value: object) -> object:
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, list):
        return list(map(_plain, value))
    if isinstance(value, dict):
        return {str(_plain(key)): _plain(item) for key, item in value.items()}
    if isinstance(value, date | time):
        return value.isoformat()
    if isinstance(value, timedelta):
        return value.total_seconds()
    if isinstance(value, Decimal):  # Warehouses keep long ids as decimals with no fraction.
        return int(value) if value == value.to_integral_value() else float(value)
    if isinstance(value, bytes):
        text = value.decode(errors="ignore")
        return text if text.encode() == value else value.hex()
    return str(value)
