"""Times and decimals, as a JSON message would spell them.

A time beyond the years 1 to 9999, such as PostgreSQL's infinity, is null.
"""

from datetime import datetime, timedelta

from snowstream.errors import Rejected

# Arithmetic on longer numbers takes quadratic time. Databases stop far short of either.
MAX_DECIMAL_BYTES = 256
MAX_DECIMAL_SCALE = 1000

MILLISECONDS, MICROSECONDS, NANOSECONDS = 10**3, 10**6, 10**9

_EPOCH = datetime(1970, 1, 1)


def date_text(days: int) -> str | None:
    """
    >>> date_text(19_000)
    '2022-01-08'
    """
    try:
        return (_EPOCH.date() + timedelta(days)).isoformat()
    except OverflowError:
        return None


def timestamp_text(per_second: int, zone: str, ticks: int) -> str | None:
    """
    >>> timestamp_text(MILLISECONDS, "Z", 1_700_000_000_250)
    '2023-11-14T22:13:20.250000Z'
    """
    try:
        return (_EPOCH + timedelta(0, 0, ticks * MICROSECONDS // per_second)).isoformat() + zone
    except OverflowError:
        return None


def time_text(per_second: int, ticks: int) -> str | None:
    """
    >>> time_text(MILLISECONDS, 45_296_000)
    '12:34:56'
    """
    text = timestamp_text(per_second, "", ticks)
    return text.partition("T")[2] if text and 0 <= ticks < 86_400 * per_second else None


def decimal_number(scale: int, unscaled: bytes) -> int | float | str:
    r"""One with no places stays whole, since it may be an id. Beyond 64 bits that takes text.

    >>> decimal_number(2, b"\x04\xd2"), decimal_number(0, b"\xff")
    (12.34, -1)
    """
    if len(unscaled) > MAX_DECIMAL_BYTES or abs(scale) > MAX_DECIMAL_SCALE:
        raise Rejected(
            "bad_value",
            f"a decimal has over {MAX_DECIMAL_BYTES} bytes, or a scale beyond {MAX_DECIMAL_SCALE}.",
        )
    whole = int.from_bytes(unscaled, signed=True)
    if scale:
        return float(f"{whole}e{-scale}")
    return whole if -(2**63) <= whole < 2**64 else str(whole)
