"""Which replica holds which shards, and who serves while one is loaded."""

import threading
from collections import Counter
from contextlib import suppress

import pytest

from snowstream.brokers.interface import Fenced
from snowstream.journal import sharing
from snowstream.service import loading, watchdog
from snowstream.service.owner import Owner
from tests.service.rig import record_of, tickets

TICKETS = tickets(80)


@pytest.fixture(autouse=True)
def prompt_lessons(monkeypatch):
    monkeypatch.setattr(sharing, "TAKE_SECONDS", 0)


def held(service, role=None):
    return {shard.number for shard in service.shards if role in (None, shard.role)}


def turn_until(rig, condition, services, skip):
    """While shards move, one replica may fence another, which recovers at its next turn."""
    while True:
        with suppress(Fenced):
            return rig.turn_until(condition, *services, skip=skip)


def fleet(rig, count, held_in_all, **changes):
    """Replicas, once they hold so many shards in all, each ready, and the shares are even."""
    if not changes:
        rig.serve()  # Replicas that give birth to a model at once fence each other, and try again.
    services = [rig.start(disk=f"replica{n}", **changes) for n in range(count)]
    shards = rig.config().shards

    def is_placed():
        holders = Counter(number for service in services for number in held(service))
        is_ready = all(shard.is_ready for service in services for shard in service.shards)
        owned = [len(held(service, "serving")) for service in services]
        is_even = "model" in changes or (sum(owned) == shards and max(owned) - min(owned) <= 1)
        return is_ready and is_even and (len(holders), holders.total()) == (shards, held_in_all)

    turn_until(rig, is_placed, services, skip=0.3)
    return services


@pytest.fixture
def slow_loading(monkeypatch):
    """While the event is clear, no snapshot gets loaded."""
    may_load, restore = threading.Event(), loading.restore_or_begin
    may_load.set()

    def restore_slowly(*arguments):
        assert may_load.wait(60)
        return restore(*arguments)

    monkeypatch.setattr(loading, "restore_or_begin", restore_slowly)
    yield may_load
    may_load.set()


@pytest.mark.parametrize("standbys", [0, 1])
def test_each_shard_is_held_by_its_owner_and_its_standbys_alone(rig, standbys):
    rig.configure(shards=4, standbys=standbys)
    services = fleet(rig, 4, 4 * (1 + standbys))
    for number in range(4):
        assert sum(number in held(service) for service in services) == 1 + standbys
    assert {len(service.shards) for service in services} == {1 + standbys}
    rig.send(TICKETS)

    def has_learned_all():
        return {x.fold.core.learned for s in services for x in s.models} == {len(TICKETS)}

    rig.turn_until(has_learned_all, *services)
    assert len(rig.predictions()) == len(TICKETS)


def test_a_replica_left_with_none_follows_one_anyway(rig):
    rig.configure(shards=2, standbys=0)
    [spare] = [each for each in fleet(rig, 3, 3) if not held(each, "serving")]
    assert len(held(spare, "standby")) == 1


def test_shadows_on_several_replicas_teach_each_other_and_are_promoted(rig):
    rig.configure(shards=2, standbys=0)
    rig.send(TICKETS[:20])
    main = rig.start()
    rig.settle(main)
    rig.replay("next")
    shadows = fleet(rig, 2, 2, model="next")
    rig.send(TICKETS[20:50])
    rig.turn_until(lambda: len(rig.predictions()) == 50, main, *shadows)
    rig.promote("next", force=True)
    rig.stop(main)
    rig.send(TICKETS[50:])

    def models():
        return sorted((x for s in shadows for x in s.models), key=lambda x: x.position.shard)

    turn_until(rig, lambda: [x.fold.core.learned for x in models()] == [80, 80], shadows, skip=0.1)
    assert [model.fold.digest() for model in models()] == rig.replayed_digests("check")


def test_loading_one_shard_pauses_no_other(rig, slow_loading):
    rig.configure(shards=2)
    service = rig.start()
    rig.settle(service)
    slow_loading.clear()
    service.shards[0].drop_model()
    rig.send([record_of(each, partition=n % 2) for n, each in enumerate(TICKETS)])
    rig.turn_until(lambda: len(rig.predictions()) == 40, service)
    assert service.shards[0].model is None
    slow_loading.set()
    rig.turn_until(lambda: len(rig.predictions()) == 80, service)


def test_a_standby_serves_while_the_groups_choice_is_loading(rig, slow_loading):
    rig.configure(shards=4)
    services = fleet(rig, 5, 9)
    [spare] = [each for each in services if not held(each, "serving")]  # The group's next choice.
    orphan = min({0, 1} - held(spare))
    [gone] = [each for each in services if orphan in held(each, "serving")]
    others = [each for each in services if each is not gone]
    [standby] = [each for each in others if orphan in held(each)]
    slow_loading.clear()
    rig.stop(gone)
    rig.send([record_of(each, partition=orphan) for each in TICKETS[:10]])
    rig.turn_until(lambda: len(rig.predictions()) == 10, *others, skip=0.1)
    assert orphan in held(standby, "serving")
    slow_loading.set()
    turn_until(rig, lambda: orphan in held(spare, "serving"), others, skip=0.1)


def test_a_stuck_loop_leaves_its_shard_to_a_standby(rig, monkeypatch):
    monkeypatch.setattr(watchdog, "STUCK_SECONDS", 0.2)
    stuck, standby = rig.start(), rig.start(disk="second")
    rig.settle(stuck)
    stop, step = threading.Event(), Owner.step
    thread = threading.Thread(target=stuck.run, args=(stop,))

    def step_or_hang(owner, wait):
        return stop.wait() if threading.current_thread() is thread else step(owner, wait)

    monkeypatch.setattr(Owner, "step", step_or_hang)
    thread.start()
    try:
        rig.send(TICKETS)
        rig.turn_until(lambda: len(rig.predictions()) == len(TICKETS), standby)
    finally:
        stop.set()
        thread.join()
