"""Moments that real processes meet too rarely to test, staged on the embedded broker."""

import threading
from contextlib import ExitStack, closing

import pytest

from snowstream.brokers import BrokerSettings, connect
from snowstream.brokers.interface import BrokerError, Fenced
from snowstream.journal import follower
from snowstream.journal.rereading import Rereader
from snowstream.service import service as service_module
from snowstream.service.owner import Owner
from snowstream.service.service import Service
from tests.service.rig import Rig, tickets


class Staged:
    """A replica whose shards the test assigns. `before_fencing` runs as it takes an id."""

    def __init__(self, rig, shards, **changes):
        self.shards, self.has_left, self.before_fencing = set(shards), False, lambda: None
        self._config = rig.config(**changes)
        self.service = Service(self._config, connect=self._connect, clock=rig.clock)

    def assigned(self):
        return frozenset(self.shards)

    def leave(self):
        self.has_left = True

    def _connect(self):
        broker = connect(self._config.broker)
        open_writer = broker.writer

        def writer(transactional_id, group=None):
            if group:
                self.before_fencing()
            return open_writer(transactional_id, group)

        broker.join, broker.writer = lambda *_: self, writer
        return broker


@pytest.fixture
def rig(tmp_path):
    with closing(Rig(BrokerSettings(path=tmp_path / "broker.db"), tmp_path)) as rig:
        yield rig


@pytest.fixture
def stage(rig):
    with ExitStack() as services:

        def start(shards, **changes):
            replica = Staged(rig, shards, **changes)
            services.callback(replica.service.close)
            return replica

        yield start


def serve(rig, replica):
    shards = replica.service.shards
    rig.turn_until(lambda: all(shard.role == "serving" for shard in shards), replica.service)


def test_a_replica_overtaken_as_it_takes_over_has_not_diverged(rig, stage, monkeypatch):
    owner, late = stage({0}), stage({0}, disk="late")
    serve(rig, owner)

    def answer():
        rig.send(tickets(5))
        rig.settle(owner.service)

    late.before_fencing = answer
    rig.turn_until(rig.predictions, late.service)
    rig.send(tickets(5))
    with pytest.raises(Fenced):
        rig.turn_until(lambda: False, owner.service)
    serve(rig, owner)
    rig.settle(owner.service)

    # The entries up to its true end can be folded, and the input of a later one is slow to come.
    read, last = Rereader.read, owner.service.models[0].position.next_entry - 1
    monkeypatch.setattr(
        Rereader, "read", lambda *args: read(*args) if args[1].number < last else None
    )
    with pytest.raises(Fenced):
        rig.turn_until(lambda: False, late.service)


@pytest.mark.parametrize("was_moved", [True, False])
def test_a_fenced_owner_stays_only_if_the_group_moved_that_shard(
    rig, stage, monkeypatch, was_moved
):
    rig.configure(shards=2)
    owner = stage({0, 1})
    serve(rig, owner)

    def lose_a_shard(*_):
        owner.shards -= {0} if was_moved else set()
        raise Fenced("Another writer has taken the id.")

    monkeypatch.setattr(Owner, "step", lose_a_shard)
    with pytest.raises(Fenced):
        owner.service.turn(0)
    assert owner.has_left != was_moved


def test_a_live_owner_is_fenced_only_once_its_successor_is_level(rig, stage):
    owner, successor = stage({0}), stage(set(), disk="second")
    serve(rig, owner)
    rig.turn_until(lambda: successor.service.shards[0].is_ready, successor.service)
    for _ in range(20):
        rig.send(tickets(2))
        rig.settle(owner.service)
    behind = []

    def note_distance():
        [ahead], [following] = owner.service.models, successor.service.models
        behind.append(ahead.position.next_entry - following.position.next_entry)

    successor.shards, successor.before_fencing = {0}, note_distance
    with pytest.MonkeyPatch.context() as slow:
        slow.setattr(follower.Follower, "step", lambda *_: True)
        rig.clock.skipped += 1
        successor.service.turn(0)
    serve(rig, successor)
    assert behind == [0]


def test_a_diverged_model_is_not_saved_at_the_stop(rig):
    rig.send(tickets(5))
    rig.serve()
    service = rig.start(disk="second")
    rig.turn_until(lambda: service.models, service)
    service.models[0].fingerprint = "of a namesake"
    with pytest.raises(follower.Diverged):
        rig.turn_until(lambda: False, service)
    rig.stop(service)
    assert rig.snapshots(disk="second") == []


def test_an_error_that_comes_back_after_each_recovery_is_backed_off_from(rig, monkeypatch):
    service, stop, pauses = rig.start(), threading.Event(), []
    outcomes = iter([None, None, BrokerError("It is refused again.")] * 8)

    def turn():
        if error := next(outcomes):
            raise error
        return True

    def sleep(seconds):
        pauses.append(seconds)
        if len(pauses) == 8:
            stop.set()

    monkeypatch.setattr(service, "turn", turn)
    monkeypatch.setattr(rig.clock, "sleep", sleep)
    service.run(stop)
    assert pauses == sorted(pauses)
    assert pauses[0] < pauses[-1] == service_module.MAX_BACKOFF_SECONDS
