"""Snapshots on their way to the models topic, when that is slow or fails."""

import os
import tracemalloc
from contextlib import closing

import pytest

from snowstream.brokers.interface import BrokerError
from snowstream.journal import published
from snowstream.journal.control import Control, Manifest, read_control
from snowstream.model.model import Model
from snowstream.operations.models import delete
from snowstream.service.snapshot_schedule import check_snapshot
from snowstream.snapshots.format import Damaged
from tests.service.rig import tickets, trained_fold

TICKETS = tickets(40)


@pytest.fixture
def served(rig, monkeypatch):
    """A model of many parts, which is published."""
    monkeypatch.setattr(published, "CHUNK_BYTES", 500)
    rig.send(TICKETS)
    rig.serve()
    return Model.load(rig.snapshots()[0])


def writer_type(rig):
    with closing(rig.broker.writer("any")) as writer:
        return type(writer)


def live_chunks(rig):
    last = {record.key: record.value for record in rig.records(rig.names.models)}
    return sum(value is not None for value in last.values())


def restored_digest(rig):
    pipeline = rig.pipeline()
    return published.fetch(pipeline, read_control(pipeline).manifest("main", 0)).fold.core.digest()


def test_a_publication_that_fails_at_any_part_spoils_and_leaks_nothing(rig, served, monkeypatch):
    digest, chunks, writer = restored_digest(rig), live_chunks(rig), writer_type(rig)
    commit, sizes = writer.commit, []

    def commit_so_many(self, records):
        if written := [each for each in records[rig.names.models] if each.value]:
            if len(sizes) == allowed:
                raise BrokerError("The transaction timed out.")
            sizes.append(len(written))
        commit(self, records)

    monkeypatch.setattr(writer, "commit", commit_so_many)
    last = (chunks - 1) // published.CHUNKS_PER_PART
    for allowed in (0, 1, last, last):  # noqa: B007
        sizes.clear()
        with pytest.raises(BrokerError):
            published.publish_model(rig.pipeline(), served)
        assert (restored_digest(rig), live_chunks(rig)) == (digest, chunks + sum(sizes))
    allowed = None
    sizes.clear()
    published.publish_model(rig.pipeline(), served)
    assert (restored_digest(rig), live_chunks(rig)) == (digest, chunks)
    assert max(sizes) == published.CHUNKS_PER_PART < chunks / 2


def test_a_manifest_that_comes_after_a_rivals_is_made_good(rig, served, monkeypatch):
    announce, digest = Control.announce, restored_digest(rig)

    def announce_late(control, notice):
        if isinstance(notice, Manifest):
            monkeypatch.setattr(Control, "announce", announce)
            published.publish_model(rig.pipeline(), served)
        announce(control, notice)

    monkeypatch.setattr(Control, "announce", announce_late)
    published.publish_model(rig.pipeline(), served)
    assert restored_digest(rig) == digest

    def is_made_good():
        control = read_control(pipeline)
        manifest = control.manifest("main", 0)
        return control.has_upload_of(manifest) and live_chunks(rig) == manifest.chunks

    pipeline = rig.pipeline()
    assert not is_made_good()
    rig.turn_until(is_made_good, rig.start())


def test_deleting_a_model_deletes_its_unfinished_publication_too(rig, served, monkeypatch):
    chunks = live_chunks(rig)
    rig.replay("v2")
    with monkeypatch.context() as dying, pytest.raises(ZeroDivisionError):
        dying.setattr(published, "_manifest_of", lambda *_: 1 / 0)
        published.publish_model(rig.pipeline(), Model.load(rig.snapshots("v2")[0]))
    delete(rig.pipeline(), "v2")
    assert live_chunks(rig) == chunks


def test_failed_publications_back_off(rig, served, monkeypatch):
    def refuse(*_):
        attempts.append(rig.clock.skipped)
        raise BrokerError("No.")

    attempts = []
    monkeypatch.setattr(published, "publish", refuse)
    rig.settle(service := rig.start(snapshots={"publish_every": 1}))
    schedule = service.shards[0].schedule
    for _ in range(200):
        rig.clock.skipped += 1
        service.turn(0)
        schedule.finish_save()
        schedule.finish_publication(30)
    assert 3 <= len(attempts) <= 7  # After 6, 12, 24, 48 and 96 s.


def test_a_large_snapshot_is_checked_and_published_in_little_memory(rig):
    waiting = [{"id": n, "blob": os.urandom(20_000).hex()} for n in range(1000)]
    path, pipeline = rig.folder / "large.snapshot", rig.pipeline()
    Model(trained_fold(waiting)).save(path)
    tracemalloc.start()
    try:
        check_snapshot(path)
        with path.open("rb") as stream:
            published.publish(pipeline, stream)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 10_000_000 < path.stat().st_size / 1.5
    os.truncate(path, path.stat().st_size - 1)
    with pytest.raises(Damaged):
        check_snapshot(path)
