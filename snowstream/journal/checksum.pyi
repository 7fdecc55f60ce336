from snowstream.brokers.interface import Record

def checksum_of(records: list[Record]) -> int:
    """Of their timestamps, keys and values, in order."""
