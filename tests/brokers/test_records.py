import pytest

from snowstream.brokers.interface import Record
from snowstream.brokers.records import memory_size
from snowstream.journal.checksum import checksum_of

RECORDS = [Record(n, 1000 + n, b"key%d" % n, b"value" * n) for n in range(40)]


def test_the_checksum_that_the_journal_stores_is_pinned():
    assert checksum_of(RECORDS) == 3776182432


@pytest.mark.parametrize("place", [0, 17, 39])
@pytest.mark.parametrize(
    "change", [{"timestamp": -1}, {"key": None}, {"key": b""}, {"value": None}, {"value": b"v"}]
)
def test_any_change_to_a_record_changes_the_checksum(place, change):
    changed = list(RECORDS)
    changed[place] = changed[place]._replace(**change)
    assert checksum_of(changed) != checksum_of(RECORDS)


def test_the_order_of_records_changes_the_checksum():
    assert checksum_of(RECORDS[::-1]) != checksum_of(RECORDS)


def test_keys_count_towards_memory_as_values_do():
    empty = memory_size([Record(0, 0, None, None)])
    assert memory_size([Record(0, 0, b"k" * 30, b"v" * 500)]) == empty + 530
