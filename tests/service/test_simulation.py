"""To run one seed again: SNOWSTREAM_TEST_SEEDS=17:18 pytest tests/service/test_simulation.py"""

import logging
import os
import tempfile
import time
from collections import Counter
from contextlib import closing, nullcontext
from itertools import product
from pathlib import Path
from types import SimpleNamespace

import pytest

from snowstream.brokers import BrokerSettings
from snowstream.errors import SnowstreamError
from snowstream.service import loading, snapshot_schedule
from tests.service.rig import Rig
from tests.service.simulation import FAULTS, Simulation

SEEDS = range(*map(int, os.environ.get("SNOWSTREAM_TEST_SEEDS", "0:100").split(":")))
SEEDS_PER_TEST = 50


# No power is cut here, and on a disk most of the time would go to syncing.
MEMORY = "/dev/shm" if os.access("/dev/shm", os.W_OK) else None


def simulate(seed, faults, **options):
    with tempfile.TemporaryDirectory(dir=MEMORY) as name:
        folder = Path(name)
        with closing(Rig(BrokerSettings(path=folder / "broker.db"), folder)) as rig:
            try:
                simulation = Simulation(rig, seed, faults, **options)
                simulation.run()
                return simulation.trace
            except BaseException as error:
                error.add_note(f"The seed was {seed}.")
                raise


class AtOnce:
    """In place of a child or a thread, whose timing no seed could fix."""

    def __init__(self, target, seconds=None, args=(), **_):
        target(*args)

    def is_done(self, wait):
        return True

    def is_alive(self):
        return False

    def start(self):
        pass

    join = kill = start


@pytest.fixture(autouse=True)
def in_one_thread(caplog, monkeypatch):
    caplog.set_level(logging.ERROR)
    monkeypatch.setattr(snapshot_schedule, "Child", AtOnce)
    monkeypatch.setattr(snapshot_schedule, "threading", SimpleNamespace(Thread=AtOnce))
    monkeypatch.setattr(loading, "threading", SimpleNamespace(Thread=AtOnce, Lock=nullcontext))
    monkeypatch.setattr("snowstream.service.service.VIEW_SECONDS", 60)


@pytest.mark.parametrize("seed", range(4))
def test_a_seed_repeats_call_for_call_whatever_the_real_clocks_say(seed, monkeypatch):
    first, monotonic, wall = simulate(seed, Counter()), time.monotonic, time.time
    began = monotonic()
    monkeypatch.setattr(time, "monotonic", lambda: began + 50 * (monotonic() - began))
    monkeypatch.setattr(time, "time", lambda: wall() + 86_400)
    assert simulate(seed, Counter()) == first
    assert len(first) > 1000


@pytest.mark.slow
@pytest.mark.timeout(600)
@pytest.mark.parametrize("first", SEEDS[::SEEDS_PER_TEST])
def test_the_promise_holds_through_seeded_faults(first):
    faults, seeds = Counter(), range(first, min(first + SEEDS_PER_TEST, SEEDS.stop))
    for seed in seeds:
        simulate(seed, faults)
    if len(seeds) == SEEDS_PER_TEST:
        steps = ("poll", "writer", "commit", "end_offsets", "topics")
        assert set(product(steps, ("before", "after"), FAULTS)) <= set(faults)


class WithoutFencing:
    """Every commit takes the transactional id afresh, so a deposed owner is never refused."""

    is_spent = False

    def __init__(self, broker, *identity):
        self._broker, self._identity = broker, identity

    def commit(self, records, offsets=None):
        self._broker.writer(*self._identity).commit(records, offsets)

    def close(self):
        pass


class WithoutTransactions:
    """Fenced as ever, but the predictions go out on their own, ahead of the entry."""

    is_spent = False

    def __init__(self, broker, *identity):
        self._broker, self._writer = broker, broker.writer(*identity)

    def commit(self, records, offsets=None):
        for topic in records:
            if topic.endswith("-predictions"):
                self._broker.send(topic, records[topic])
        kept = {topic: batch for topic, batch in records.items() if "-predictions" not in topic}
        self._writer.commit(kept, offsets)

    def close(self):
        self._writer.close()


def spoiled(writer_class):
    def spoil(broker):
        sound = SimpleNamespace(writer=broker.writer, send=broker.send)
        broker.writer = lambda *identity: writer_class(sound, *identity)
        return broker

    return spoil


@pytest.mark.parametrize("writer_class", [WithoutFencing, WithoutTransactions])
def test_the_simulation_fails_without_a_safeguard(writer_class):
    with pytest.raises((AssertionError, SnowstreamError), match=r"doubled|diverged"):
        for seed in range(20):
            simulate(seed, Counter(), spoil=spoiled(writer_class))
