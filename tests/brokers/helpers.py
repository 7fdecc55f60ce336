import time

from snowstream.brokers.interface import Outgoing, Partition
from tests.support.kafka import unique_name


class _NotUtf8(str):
    def encode(self, *_):
        return b"\xff"


BAD_HEADER_NAME = _NotUtf8("?")


def new_topic(broker, partition_count=1, **settings):
    """The partitions of a new topic. Underscores in settings stand for dots."""
    name = unique_name()
    dotted = {key.replace("_", "."): str(value) for key, value in settings.items()}
    broker.create_topic(name, partition_count, dotted)
    return [Partition(name, number) for number in range(partition_count)]


def numbered(count, start=0, **fields):
    return [Outgoing(b"%d" % n, b"value %d" % n, **fields) for n in range(start, start + count)]


def values(records):
    return [record.value for record in records]


def poll_until(reader, is_enough, timeout=30):
    """Each partition's answers as one, once they are enough."""
    seen = {}
    give_up_at = time.monotonic() + timeout
    while not is_enough(seen):
        assert time.monotonic() < give_up_at, {p: (len(f[0]), *f[1:]) for p, f in seen.items()}
        for partition, fetched in reader.poll(0.2).items():
            earlier = seen[partition].records if partition in seen else []
            seen[partition] = fetched._replace(records=earlier + fetched.records)
    return seen


def read_to(reader, partition, end):
    seen = poll_until(reader, lambda seen: partition in seen and seen[partition].position >= end)
    return seen[partition].records


def read_all(broker, partition, **options):
    """Every committed record, once all that has been written is decided."""
    reader = broker.reader(**options)
    reader.seek(broker.first_offsets([partition]))
    try:
        return read_to(
            reader, partition, broker.end_offsets([partition], committed=False)[partition]
        )
    finally:
        reader.close()
