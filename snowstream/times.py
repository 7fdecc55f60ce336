"""Times as users write them, and as records carry them: milliseconds since 1970."""

from datetime import UTC, datetime

TIME_EXAMPLE = "2026-03-01T14:00:00Z"


def parse_time(text: str) -> datetime:
    """Read an ISO 8601 time. One with no zone is in UTC, so that all machines agree."""
    try:
        moment = datetime.fromisoformat(text.strip().upper())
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
