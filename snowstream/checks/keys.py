"""Whether the input's producers agree on which partition, and so which shard, a key belongs to."""

import zlib
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import closing

from snowstream.brokers.records import partition_for
from snowstream.checks.sampling import MAX_SAMPLE_BYTES, Sampler, filled_partitions
from snowstream.journal.scanning import scan_with

PARTITIONERS: dict[str, Callable[[bytes, int], int]] = {
    "murmur2": partition_for,
    "CRC32": lambda key, count: zlib.crc32(key) % count,
}

KEYS_PER_PARTITION = 200

# A partitioner is in use if so many keys lie where only it would put them,
MIN_KEYS = 10
# and this share of all lie where one of the two would. Otherwise something else places them.
MIN_EXPLAINED_SHARE = 0.95


def partitioner_cautions(sampler: Sampler, topics: list[str]) -> list[str]:
    if sampler.shards == 1:
        return []
    found: dict[str, list[str]] = {name: [] for name in PARTITIONERS}
    for topic in topics:
        fits = Counter(_fitting_partitioners(sampler, topic))
        if fits[()] <= (1 - MIN_EXPLAINED_SHARE) * fits.total():
            for name, users in found.items():
                users += [topic] * (fits[name,] >= MIN_KEYS)
    if not all(found.values()):
        return []
    return [
        f"Producers hash keys in two ways: by murmur2 in {', '.join(found['murmur2'])}, as "
        f"`snowstream send` and the Java client do, and by CRC32 in {', '.join(found['CRC32'])}, "
        "as librdkafka does. So a late label may reach another shard than its example, and never "
        "join it. Set partitioner=murmur2_random in every producer that uses librdkafka, such as "
        "confluent-kafka and kcat."
    ]


def _fitting_partitioners(sampler: Sampler, topic: str) -> Iterator[tuple[str, ...]]:
    """For each of the newest keys, those that would put it in the shard where it is."""
    broker, shards = sampler.broker, sampler.shards
    filled, _ = filled_partitions(broker, [topic])
    count = sum(each.partition_count for each in broker.topics([topic]).values())
    for partition, offsets in filled.items():
        newest, room, keys = offsets[-KEYS_PER_PARTITION:], MAX_SAMPLE_BYTES // len(filled), set()
        with closing(broker.reader()) as reader:
            for record in scan_with(reader, partition, newest.start, newest.stop):
                keys.add(record.key)
                if (room := room - len(record.value or b"")) < 0:
                    break
        for key in filter(None, keys):
            yield tuple(
                name
                for name, partition_of in PARTITIONERS.items()
                if partition_of(key, count) % shards == partition.number % shards
            )
