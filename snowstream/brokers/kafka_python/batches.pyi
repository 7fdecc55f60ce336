from snowstream.brokers.interface import Outgoing, Record

def encode_records(records: list[Outgoing], now: int) -> tuple[bytes, int, int]:
    """What follows a batch's header, then its first timestamp and its largest."""

def decode_records(
    records: list[Record],
    encoded: bytes | memoryview,
    base_offset: int,
    base_timestamp: int,
    *,
    has_own_times: bool,
    from_offset: int,
    with_headers: bool,
) -> None:
    """Append the records in what follows a batch's header, uncompressed.

    A malformed record is a ValueError, and those before it have been appended.
    """
