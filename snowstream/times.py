"""Times as users write them, and as records carry them: milliseconds since 1970."""

from datetime import UTC, datetime

from snowstream.messages.files.spellings import date_formats, iso_date

TIME_EXAMPLE = "2026-03-01T14:00:00Z"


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
