from snowstream.brokers.interface import Record

def cut(
    runs: list[list[Record]], lagging: list[bool], clock: int, max_records: int, max_bytes: int
) -> list[int]: ...
