"""Times as users write them, and as records carry them: milliseconds since 1970."""

import re
from collections.abc import Callable, Sequence
from datetime import UTC, datetime, time
from functools import lru_cache

TIME_EXAMPLE = "2026-03-01T14:00:00Z"

# A column is of one kind if this much of it is. The rest may be slips.
USUAL_SHARE = 0.9

# Days and times of day repeat, and dateutil takes as long over one as a model does over ten rows.
MAX_REMEMBERED = 20_000

# dateutil finds a date in nearly anything, such as "1.2.3" or "may", so it is given only these.
_DATE = re.compile(
    r"""(?!\d{4}-\d\d-\d\d) (?:[a-z]{3,9},\ )?
    ( \d\d?/\d\d?/\d\d | \d\d\.\d\d\.\d\d
    | \d\d?[-/.]\d\d?[-/.]\d{4} | \d{4}[-/.]\d\d?[-/.]\d\d?
    | \d\d?[-/\ ][a-z]{3,9}[-/\ ](?:\d\d){1,2} | [a-z]{3,9}\.?\ \d\d?,?\ \d{4} )
    (?: ,?\s (\d\d?:\d\d [\d:.]{0,13} (?:\s?[ap]m)? (?:\ ?(?:Z|UTC|GMT|[-+]\d\d:?\d\d))?) )?""",
    re.IGNORECASE | re.VERBOSE,
)
_ISO_TIME = re.compile(r"\d\d:\d\d(:\d\d(\.\d+)?)?")


def parse_time(text: str) -> datetime:
    """A time with no zone is in UTC, so that all machines agree.

    >>> parse_time("2 March 2026 14:00") == parse_time("2026-03-02T14:00Z")
    True
    """
    text = text.strip()
    readings = {iso_date(text, order) or text for order in date_orders([text])} or {text}
    if len(readings) > 1:
        raise ValueError(f"expected a time whose day and month are plain, such as {TIME_EXAMPLE}")
    try:
        moment = datetime.fromisoformat(readings.pop().upper())
    except ValueError:
        raise ValueError(f"expected a time such as {TIME_EXAMPLE}") from None
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)


def to_millis(moment: datetime) -> int:
    return round(moment.timestamp() * 1000)


def format_millis(millis: int) -> str:
    """
    >>> format_millis(to_millis(parse_time("2026-03-01 15:00+01:00")))
    '2026-03-01T14:00:00Z'
    """
    return f"{datetime.fromtimestamp(millis // 1000, UTC):%Y-%m-%dT%H:%M:%SZ}"


def mostly(texts: Sequence[str], test: Callable[[str], object]) -> bool:
    return bool(texts) and sum(bool(test(text)) for text in texts) >= USUAL_SHARE * len(texts)


def date_orders(texts: Sequence[str]) -> list[bool]:
    """Whether the day comes first, in dates that are not ISO's. Both, if that is ambiguous."""
    if not mostly(texts, _DATE.fullmatch):
        return []
    distinct = list(dict.fromkeys(texts))
    dates = {order: [iso_date(text, order) for text in distinct] for order in (True, False)}
    fits = {order: sum(map(bool, found)) for order, found in dates.items()}
    needed = max(*fits.values(), USUAL_SHARE * len(distinct))
    best = [order for order, count in fits.items() if count >= needed]
    return best[:1] if dates[True] == dates[False] else best


def iso_date(text: str, is_day_first: bool) -> str | None:
    """
    >>> iso_date("1/31/24 2:30 PM", False), iso_date("1/31/24", True), iso_date("2024/2/1", True)
    ('2024-01-31T14:30:00', None, '2024-02-01')
    """
    if not (match := _DATE.fullmatch(text)):
        return None
    try:
        day = _day(match[1], is_day_first)
        return f"{day}T{_time_of_day(match[2])}" if match[2] else day
    except ValueError:
        return None


@lru_cache(MAX_REMEMBERED)
def _day(text: str, is_day_first: bool) -> str:
    from dateutil.parser import parse

    first, second, last = re.split(r"[-/., ]+", text)
    if len(last) == 2 and len(first) <= 2:  # dateutil would choose the century by today's date.
        text = f"{text[:-2]}{19 if int(last) >= 69 else 20}{last}"
    may_swap = len(first) <= 2 and second.isdigit()
    day = parse(text, default=datetime.min, dayfirst=is_day_first and may_swap)
    # dateutil takes the order as a hint, and fills in what it does not find.
    is_swapped = may_swap and int(first) != (day.day if is_day_first else day.month)
    if is_swapped or day.year == datetime.min.year or day.time() != time.min:
        raise ValueError(text)
    return day.date().isoformat()


def _time_of_day(text: str) -> str:
    return time.fromisoformat(text).isoformat() if _ISO_TIME.fullmatch(text) else _clock_time(text)


@lru_cache(MAX_REMEMBERED)
def _clock_time(text: str) -> str:
    from dateutil.parser import parse

    return parse(text.upper(), default=datetime(2000, 1, 1)).isoformat().partition("T")[2]
