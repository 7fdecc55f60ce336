"""Entries that are stored as what has changed."""

import pytest

from snowstream.brokers.interface import Partition
from snowstream.errors import SnowstreamError
from snowstream.formats import TooNew
from snowstream.journal import steps
from snowstream.journal.entry import ENTRY_VERSION
from snowstream.journal.lookup import first_entry_where, last_entry
from tests.service.rig import digest_of_training, tickets

TICKETS = tickets(60)


@pytest.fixture(autouse=True)
def whole_every_eighth(monkeypatch):
    monkeypatch.setattr(steps, "WHOLE_EVERY_ENTRIES", 8)
    monkeypatch.setattr(steps, "WHOLE_EVERY_MILLISECONDS", 10**15)


def trickle(rig, tickets):
    service = rig.start()
    for ticket in tickets:
        rig.send([ticket])
        rig.settle(service)
    return service


def test_a_step_is_small_however_many_partitions_there_are(rig):
    rig.broker.create_topic(rig.examples.topic, 50, {})
    trickle(rig, TICKETS[:10])
    sizes = [len(record.value) for record in rig.records(rig.names.journal)]
    assert [number for number, size in enumerate(sizes) if size > 100] == [0, 8]
    assert sizes[8] > 1000


def test_a_step_of_an_earlier_version_is_read_and_one_of_a_later_is_refused():
    step = b'{"version":%d,"step":[7,20,[],[],[]]}'
    assert steps.decode_stored(step % (ENTRY_VERSION - 1), "j/0/9").number == 7
    with pytest.raises(TooNew, match="j/0/9 has journal format"):
        steps.decode_stored(step % (ENTRY_VERSION + 1), "j/0/9")


def test_a_damaged_step_is_refused_with_its_place():
    with pytest.raises(SnowstreamError, match="j/0/9 is not a journal entry"):
        steps.decode_stored(b'{"version":%d,"step":[7]}' % ENTRY_VERSION, "j/0/9")


def test_any_entry_is_found_whole(rig):
    trickle(rig, TICKETS[:20])
    journal, entries = Partition(rig.names.journal, 0), rig.entries()
    last = last_entry(rig.broker, journal)
    assert (last.entry.ends[rig.examples], last.entry.served_by.counts["examples"]) == (20, 20)
    for entry in entries:
        found = first_entry_where(
            rig.broker, journal, last, lambda e, n=entry.number: e.number >= n
        )
        assert found.entry.encode() == entry.encode()


def test_steps_whose_whole_entry_is_gone_are_read_from_a_snapshot(rig, embedded_admin):
    rig.stop(trickle(rig, TICKETS[:5]))
    journal = Partition(rig.names.journal, 0)
    embedded_admin.delete_records(journal, 4)
    rig.send(TICKETS[5:])
    assert rig.serve()["digest"] == digest_of_training(TICKETS)
    assert len(rig.predictions()) == len(TICKETS)
    assert rig.replay("new")["digest"] == digest_of_training(TICKETS[5:])
