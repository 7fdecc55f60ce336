"""Lists and frames as batches of messages. It imports neither pandas nor Polars."""

import sys
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence, Set
from itertools import chain
from typing import Any, NamedTuple

from snowstream.api.rows import RowPacker
from snowstream.errors import Rejected
from snowstream.messages.python_values import FieldPacker

# So many of a table's cells are Python objects at once: a few megabytes, whatever its size.
MAX_CHUNK_CELLS = 100_000

RowsBetween = Callable[[int, int], Iterable[Sequence[object]]]


class Batch(NamedTuple):
    """Examples on their way to a network. Each is packed as it is taken, and can be taken once."""

    positions: Sequence[int]
    """Where each row is in the caller's data, for errors."""
    messages: Iterator[bytes]


def batch_of(examples: Any) -> Batch:
    """From a frame, or from any iterable of maps."""
    if is_frame(examples):
        return frame_batch(examples, [_field_name(column) for column in examples.columns])
    if _is_instance(examples, "polars", "LazyFrame"):
        raise Rejected("not_a_map", "X is a LazyFrame, which has no rows yet. Pass X.collect().")
    if isinstance(examples, Mapping | str | bytes) or not isinstance(examples, Iterable):
        raise Rejected(
            "not_a_map",
            "X must be a list of dicts, or a pandas or Polars frame, and this is of type "
            f"{type(examples).__name__}. For one example, pass [x].",
        )
    rows = list(examples)
    return Batch(range(len(rows)), map(FieldPacker().pack, rows))


def is_one_example(value: object) -> bool:
    """A row of a pandas frame is a series with names for its index."""
    if _is_instance(value, "pandas", "Series"):
        return not value.index.inferred_type.startswith("integer")  # type: ignore[attr-defined]
    return isinstance(value, Mapping)


def is_frame(value: object) -> bool:
    return _is_instance(value, "pandas", "DataFrame") or _is_instance(value, "polars", "DataFrame")


def categorical_columns(frame: Any) -> list[int]:
    kinds = ("CategoricalDtype", "Categorical", "Enum")
    return [column for column, kind in enumerate(frame.dtypes) if type(kind).__name__ in kinds]


def frame_batch(frame: Any, names: Sequence[str | int]) -> Batch:
    def pandas_rows(start: int, end: int) -> Any:
        # As objects, each column keeps its own type: integers beside floats stay integers.
        return frame.iloc[start:end].to_numpy(dtype=object).tolist()

    def polars_rows(start: int, end: int) -> Any:
        columns = frame.slice(start, end - start).get_columns()
        return zip(*[column.to_list() for column in columns], strict=True)

    is_pandas = _is_instance(frame, "pandas", "DataFrame")
    return table_batch(names, len(frame), pandas_rows if is_pandas else polars_rows)


def table_batch(names: Sequence[str | int], size: int, rows_between: RowsBetween) -> Batch:
    if size and not names:
        raise Rejected("empty", "X has rows but no columns. Select the columns to learn from.")
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise Rejected(
            "duplicate_key", f"X has more than one column {repeated[0]!r}. Rename or drop one."
        )
    step = MAX_CHUNK_CELLS // (len(names) + 1) + 1
    chunks = (rows_between(start, start + step) for start in range(0, size, step))
    return Batch(range(size), map(RowPacker(list(names)).pack, chain.from_iterable(chunks)))


def one_for_each_row(values: Any, name: str, size: int, kind: str) -> list[Any]:
    """The labels or weights of a batch, by position. `kind` is that of the rejection."""
    shape = getattr(values, "shape", None)
    is_ordered = isinstance(values, Iterable) and not isinstance(
        values, Mapping | Set | str | bytes
    )
    if not is_ordered or (shape is not None and len(shape) != 1):
        raise Rejected(
            kind,
            f"{name} must have one value for each row, and this is of type {type(values).__name__}"
            f"{f' and shape {shape}' if shape else ''}. Pass a list, or a column: frame[name].",
        )
    # A Series and an array give Python's own values fastest when asked for all at once.
    convert = getattr(values, "to_list", None) or getattr(values, "tolist", None)
    listed: list[Any] = convert() if convert else list(values)
    if len(listed) != size:
        raise Rejected(
            kind, f"X has {size:,} rows, but {name} has {len(listed):,}. Give one for each row."
        )
    return listed


def rows_of_columns(labels: Any, size: int) -> Any:
    """A frame or a dict of columns as a dict for each row. Anything else stays as it is."""
    if is_frame(labels):
        labels = {name: labels[name] for name in labels.columns}
    if not isinstance(labels, Mapping):
        return labels
    columns = {
        name: one_for_each_row(column, f"y[{name!r}]", size, "bad_label")
        for name, column in labels.items()
    }
    return [{name: column[row] for name, column in columns.items()} for row in range(size)]


def _field_name(column: object) -> str | int:
    """The levels of a pandas MultiIndex make a dotted path."""
    if isinstance(column, tuple):
        return ".".join(str(level) for level in column if level != "")
    return column if isinstance(column, int) else str(column)


def _is_instance(value: object, module: str, name: str) -> bool:
    """A value cannot be of a library that was never imported."""
    return isinstance(value, getattr(sys.modules.get(module), name, ()))
