"""Both Kafka clients stop at a batch that cannot be read, and name the same offsets."""

import pickle
import time
from contextlib import closing

import pytest

from snowstream.brokers import BrokerSettings, connect
from snowstream.brokers.interface import BrokerError, CorruptBatch, Outgoing, Partition
from tests.brokers.helpers import new_topic, read_all, read_to, values
from tests.support import corruption
from tests.support.admin import wait_until
from tests.support.corruption import corrupt_batch
from tests.support.kafka import unique_name


@pytest.fixture
def broker_settings(faulty, client):
    return BrokerSettings(servers=faulty.servers, client=client)


@pytest.fixture
def sender(faulty):
    """kafka-python makes one batch of each call, whatever the timing."""
    with closing(connect(BrokerSettings(servers=faulty.servers))) as sender:
        yield sender


def numbered(count, start=0, **fields):
    """Long values of text, since librdkafka can abort on others: see test_confluent_traps.py."""
    texts = (b"value %d " % n + b"." * 1000 for n in range(start, start + count))
    return [Outgoing(None, text, **fields) for text in texts]


def fill(sender, partition, *sizes):
    start = 0
    for size in sizes:
        sender.send(partition.topic, numbered(size, start, partition=partition.number))
        start += size


def read_until_corrupt(reader, partition):
    """The offsets of the records returned, the last position, and the error."""
    offsets, positions = [], [None]

    def poll():
        try:
            if fetched := reader.poll(0.2).get(partition):
                offsets.extend(record.offset for record in fetched.records)
                positions.append(fetched.position)
        except CorruptBatch as error:
            return error

    error = wait_until(poll, timeout=60)
    return offsets, positions[-1], error


def reader_at(broker, positions):
    reader = broker.reader()
    reader.seek(positions)
    return reader


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (corruption.flip_a_bit, "checksum"),
        (corruption.claim_gzip, "decompressed"),
        (corruption.overstate_first_record, "malformed"),
    ],
)
def test_reading_stops_at_the_batch_and_goes_on_after_it(broker, sender, faulty, damage, cause):
    [partition] = new_topic(broker)
    fill(sender, partition, 3, 6, 4)
    assert corrupt_batch(faulty.kafka, partition, 5, damage) == range(3, 9)
    reader = reader_at(broker, {partition: 0})
    offsets, position, error = read_until_corrupt(reader, partition)
    assert (offsets, position) == ([0, 1, 2], 3)
    assert (error.partition, error.start, error.end) == (partition, 3, 9)
    assert cause in str(error)
    with pytest.raises(CorruptBatch):
        reader.poll(0)
    reader.seek({partition: error.end})
    assert values(read_to(reader, partition, 13)) == values(numbered(4, start=9))


@pytest.mark.parametrize(
    "damage",
    [
        corruption.overstate_last_offset,
        corruption.overstate_base_offset,
        corruption.understate_length,
    ],
)
def test_a_damaged_header_never_leads_past_the_partitions_end(broker, sender, faulty, damage):
    [partition] = new_topic(broker)
    fill(sender, partition, 3, 6)
    corrupt_batch(faulty.kafka, partition, 5, damage)
    offsets, _, error = read_until_corrupt(reader_at(broker, {partition: 0}), partition)
    assert (offsets, error.start, error.end) == ([0, 1, 2], 3, 9)


def test_the_end_of_a_large_batch_is_found(broker, sender, faulty):
    [partition] = new_topic(broker)
    fill(sender, partition, 400, 1)
    assert corrupt_batch(faulty.kafka, partition, 0) == range(400)
    _, _, error = read_until_corrupt(reader_at(broker, {partition: 0}), partition)
    assert (error.start, error.end) == (0, 400)


def test_other_partitions_are_read_and_a_pause_silences_the_error(broker, sender, faulty):
    damaged, sound = new_topic(broker, 2)
    fill(sender, damaged, 4)
    corrupt_batch(faulty.kafka, damaged, 0)
    reader = reader_at(broker, {damaged: 2, sound: 0})
    offsets, _, error = read_until_corrupt(reader, damaged)
    assert (offsets, error.start, error.end) == ([], 2, 4)
    reader.pause([damaged])
    fill(sender, sound, 2)
    assert values(read_to(reader, sound, 2)) == values(numbered(2))
    reader.pause([])
    with pytest.raises(CorruptBatch):
        reader.poll(0)


def test_neighbours_make_one_range_and_a_good_batch_parts_two(broker, sender, faulty):
    [partition] = new_topic(broker)
    fill(sender, partition, 2, 4, 1, 5, 1)
    for offset in (0, 2, 7):
        corrupt_batch(faulty.kafka, partition, offset)
    reader = reader_at(broker, {partition: 0})
    _, _, error = read_until_corrupt(reader, partition)
    assert (error.start, error.end) == (0, 6)
    reader.seek({partition: 6})
    offsets, _, error = read_until_corrupt(reader, partition)
    assert (offsets, error.start, error.end) == ([6], 7, 12)


def test_the_range_leaves_out_the_markers_around_the_batch(broker, sender, faulty):
    [partition] = new_topic(broker)
    writer = sender.writer(unique_name())
    for start in (0, 2, 4):
        writer.commit({partition.topic: numbered(2, start)})
    wait_until(lambda: broker.end_offsets([partition]) == {partition: 9})
    assert corrupt_batch(faulty.kafka, partition, 3) == range(3, 5)
    reader = reader_at(broker, {partition: 0})
    offsets, position, error = read_until_corrupt(reader, partition)
    assert (offsets, position, error.start, error.end) == ([0, 1], 3, 3, 5)
    reader.seek({partition: 5})
    assert values(read_to(reader, partition, 9)) == values(numbered(2, start=4))


def test_damage_in_transit_is_fetched_again(broker, sender, faulty):
    [partition] = new_topic(broker)
    fill(sender, partition, 3, 3, 3)
    damaged = faulty.proxy.damage_replies(b"value 4", times=2)
    assert values(read_all(broker, partition)) == values(numbered(9))
    assert damaged.is_set()


def test_it_is_no_outage_and_can_be_pickled():
    error = pickle.loads(pickle.dumps(CorruptBatch(Partition("a", 1), 3, 9, "why")))
    assert not isinstance(error, BrokerError)
    assert str(error) == "a/1 has a corrupt record batch: offsets 3 to 8 cannot be read (why)."


def test_a_false_base_offset_is_found_by_a_reader_that_polls_late(broker, sender, faulty):
    """By then librdkafka has fetched from beyond it, and the refusal has replaced the known end."""
    [partition] = new_topic(broker)
    fill(sender, partition, 3, 6)
    corrupt_batch(faulty.kafka, partition, 5, corruption.overstate_base_offset)
    reader = reader_at(broker, {partition: 9})
    wait_until(lambda: reader.poll(0.1))
    reader.seek({partition: 3})
    assert not any(fetched.records for fetched in reader.poll(0).values())
    time.sleep(1)
    offsets, _, error = read_until_corrupt(reader, partition)
    assert (offsets, error.start, error.end) == ([], 3, 9)
