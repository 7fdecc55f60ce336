"""Times as users write them, and as records carry them: milliseconds since 1970."""

import re
from collections.abc import Callable, Sequence
from datetime import UTC, datetime
from itertools import product

TIME_EXAMPLE = "2026-03-01T14:00:00Z"

# A column is of one kind if this much of it is. The rest may be slips.
USUAL_SHARE = 0.9

_DATE_SHAPE = re.compile(r"(\d{1,4}[-/. ]\w{1,9}[-/. ]|[A-Za-z]{3,9} \d\d?, )\d{1,4}( .{4,11})?")
_DAYS = "%Y/%m/%d|%Y.%m.%d|%d/%m/%Y|%m/%d/%Y|%d.%m.%Y|%d-%m-%Y|%m-%d-%Y|%d/%m/%y|%m/%d/%y"
_NAMED_DAYS = "%d %b %Y|%d %B %Y|%d-%b-%Y|%d-%b-%y|%b %d, %Y|%B %d, %Y"
_TIMES = "| %H:%M| %H:%M:%S| %I:%M %p| %I:%M:%S %p"
_DATE_FORMATS = [
    day + time for day, time in product(f"{_DAYS}|{_NAMED_DAYS}".split("|"), _TIMES.split("|"))
]


def parse_time(text: str) -> datetime:
    """A time with no zone is in UTC, so that all machines agree.

    >>> parse_time("2 March 2026 14:00") == parse_time("2026-03-02T14:00Z")
    True
    """
    text = text.strip()
    readings = {iso_date(text, form) or text for form in date_formats([text])} or {text}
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


def date_formats(texts: Sequence[str]) -> list[str]:
    """The formats, other than ISO's, that fit best. Several means that the dates are ambiguous."""
    if not mostly(texts, _DATE_SHAPE.fullmatch):
        return []
    distinct = list(dict.fromkeys(texts))
    fits = {
        form: sum(iso_date(text, form) is not None for text in distinct)
        for form in _DATE_FORMATS
        if any(iso_date(text, form) for text in distinct[:5])
    }
    needed = max([*fits.values(), USUAL_SHARE * len(distinct)])
    best = [form for form, count in fits.items() if count >= needed]
    # Only a month in digits can be taken for a day. "May" merely fits two formats.
    return best if any("%m" in form for form in best) else best[:1]


def iso_date(text: str, form: str) -> str | None:
    try:
        moment = datetime.strptime(text, form)
    except ValueError:
        return None
    return (moment if "%M" in form else moment.date()).isoformat()
