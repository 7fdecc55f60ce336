"""Python's values as the bytes of a message, so that there is one way from values to features."""

import json
from collections.abc import Mapping, Set
from contextlib import suppress
from datetime import date, time, timedelta
from decimal import Decimal
from enum import Enum
from numbers import Real
from pathlib import PurePath
from typing import Any
from uuid import UUID

import msgpack

from snowstream.errors import Rejected


class FieldPacker:
    """Packs a Python map as a MessagePack message."""

    def __init__(self) -> None:
        self._packer = msgpack.Packer(default=_plain_value, buf_size=4096)

    def pack(self, fields: Mapping[str, object]) -> bytes:
        if not isinstance(fields, dict):
            fields = _as_dict(fields)
        try:
            try:
                packed: bytes = self._packer.pack(fields)
            except (UnicodeEncodeError, OverflowError):
                # Only JSON can carry half a surrogate pair, or an integer beyond 64 bits.
                return json.dumps(fields, default=_plain_value).encode()
        except Rejected:
            raise
        except (TypeError, ValueError, RecursionError) as error:
            raise Rejected("bad_value", f"these fields make no message: {error}") from error
        return packed


def _as_dict(fields: object) -> dict[str, object]:
    with suppress(Rejected, OverflowError):
        if isinstance(plain := _plain_value(fields), dict):
            return plain
    raise Rejected(
        "not_a_map",
        f"x must be a dict of fields, and this is of type {type(fields).__name__}. "
        'Give the value a name, as in {"text": text} or {"embedding": array}.',
    )


def _plain_value(value: object) -> object:
    """What a value of a type that neither encoding knows stands for."""
    if isinstance(value, int):  # msgpack asks only about one beyond 64 bits.
        raise OverflowError
    if isinstance(value, date | time):
        return None if value != value else value.isoformat()  # pandas.NaT differs from itself.
    if isinstance(value, timedelta):
        return value.total_seconds()
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, Set):
        return sorted(value, key=repr)  # A set's own order changes with the hash seed.
    if isinstance(value, UUID | PurePath) or type(value).__name__ in ("Interval", "Period"):
        return str(value)
    if isinstance(value, Enum):
        return _plain_again(value.value)
    if hasattr(value, "dtype") and hasattr(value, "tolist"):
        return _plain_array(value)
    if isinstance(value, Decimal | Real):
        return float(value)
    if type(value).__name__ == "NAType":  # pandas.NA
        return None
    raise Rejected(
        "bad_value",
        f"a value of type {type(value).__name__} cannot be a field. "
        "Pass text, a number, a boolean, a date, or a list or map of those.",
    )


def _plain_array(array: Any) -> object:
    """A NumPy array or scalar, or a pandas series, without importing either."""
    if hasattr(array, "to_dict") and not array.index.inferred_type.startswith("integer"):
        return array.to_dict()
    kind = getattr(array.dtype, "kind", None)
    if kind in ("M", "m"):  # Nanoseconds would come out as integers.
        array = array.astype(f"{kind}8[us]")
    elif kind == "f":  # A long double would come out as itself.
        array = array.astype("float64")
    return _plain_again(array.tolist())


def _plain_again(value: object) -> object:
    is_plain = value is None or isinstance(value, str | bytes | int | float | list | tuple | dict)
    return value if is_plain else _plain_value(value)
