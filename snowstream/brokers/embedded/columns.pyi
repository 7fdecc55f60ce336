from snowstream.brokers.interface import Headers, Outgoing, Record

def to_columns(
    records: list[Outgoing], now: int
) -> tuple[list[int], list[bytes | None], list[bytes | None], list[Headers]]: ...
def from_columns(
    first_offset: int,
    timestamps: tuple[int, ...],
    keys: tuple[bytes | None, ...],
    values: tuple[bytes | None, ...],
    headers: tuple[Headers, ...] | None,
) -> list[Record]: ...
