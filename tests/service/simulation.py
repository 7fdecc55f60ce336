"""Replicas of one pipeline on the embedded broker, with every fault drawn from one seed.

Each call to the broker can fail before or after it takes effect, kill its process, or freeze it
while the others go on. The group is the worst that could be: it assigns shards at random, to
several replicas at once, which then take up, stand in for and let go of shards as it changes its
mind. A second model makes other lessons than the first. So only the transactions and the fencing
keep the promise. Under some seeds, the replicas are also replaced by those of a later release.
"""

import random
import shutil
from collections import Counter

from snowstream.brokers import connect
from snowstream.brokers.interface import BrokerError, Outgoing
from snowstream.clock import Clock
from snowstream.formats import TooNew
from snowstream.journal.progress import as_server
from snowstream.operations import models as operations
from snowstream.service.service import Service
from tests.service.releases import NEXT, THIS, as_release
from tests.service.rig import START, TARGETS, read_topic, record_of, tickets, without_label

STEPS = 40
FAULTS = ("error", "kill", "freeze")
SECOND_MODEL = {"network": {"bias": False}, "labels": {"wait": "1s", "map": {"billing": "money"}}}
TICKETS = {False: tickets(STEPS * 4), True: tickets(STEPS * 4, targets=True)}
# One seed in so many has three targets, of the three tasks.
SEEDS_TO_ONE_WITH_TARGETS = 4


class Killed(BaseException):
    pass


class SimulatedClock(Clock):
    """It moves when the simulation says so, and a little at each reading, so that waits end."""

    def __init__(self):
        self.now = 1.0

    def monotonic(self):
        self.now += 0.001
        return self.now

    def time(self):
        return START / 1000 + self.monotonic()

    def sleep(self, seconds):
        self.now += seconds


class Faulty:
    """Stands for a broker, a reader or a writer, and may fault around each of its calls."""

    def __init__(self, target, replica):
        self._target, self._replica = target, replica

    @property
    def is_spent(self):
        return self._replica.simulation.happens(0.02)

    def join(self, group, topic):
        return self._replica

    def close(self):
        self._target.close()

    def __getattr__(self, name):
        def call(*arguments, **options):
            self._replica.maybe_fault(name, "before")
            result = getattr(self._target, name)(*arguments, **options)
            self._replica.maybe_fault(name, "after")
            return Faulty(result, self._replica) if name in ("reader", "writer") else result

        return call


class Replica:
    def __init__(self, simulation, disk, model):
        self.simulation, self.disk, self.model = simulation, disk, model
        self.service, self.shards, self.is_in_a_call = None, frozenset(), False
        self.release, self._brokers = THIS, []

    def assigned(self):
        return self.shards

    def leave(self):
        self.shards = frozenset()

    def turn(self):
        self.is_in_a_call = True
        try:
            with as_release(self.release):
                self.service = self.service or self._start()
                self.service.turn(wait=0)
        except BrokerError:
            pass
        except TooNew:
            assert self.release == THIS
            self.upgrade()
        except Killed:
            self.kill()
        finally:
            self.is_in_a_call = False

    def upgrade(self):
        self.kill()
        self.release = NEXT

    def kill(self):
        self.service, self.shards = None, frozenset()
        while self._brokers:
            self._brokers.pop().close()

    def maybe_fault(self, call, moment):
        simulation = self.simulation
        simulation.trace.append((self.disk, call, moment, simulation.rig.clock.now))
        odds = {"commit": 0.08, "writer": 0.05, "pause": 0}.get(call, 0.003)
        if not simulation.happens(odds):
            return
        fault = simulation.chance.choice(FAULTS)
        simulation.faults[call, moment, fault] += 1
        if fault == "freeze":
            for _ in range(simulation.chance.randint(2, 8)):
                simulation.act()
        else:
            raise Killed if fault == "kill" else BrokerError("The link is cut.")

    def _start(self):
        rig = self.simulation.rig
        config = rig.config(
            self.disk, model=self.model, **SECOND_MODEL if self.model == "v2" else {}
        )
        return Service(config, connect=self._connect, clock=rig.clock)

    def _connect(self):
        broker = self.simulation.connect()
        if self.service:  # It is for a publication, which a thread would make.
            return broker
        self._brokers.append(broker)
        return Faulty(broker, self)


class Simulation:
    def __init__(self, rig, seed, faults, spoil=lambda broker: broker):
        """`faults` counts what was injected. `spoil` takes a safeguard out of each broker."""
        self.rig, self.chance, self.faults, self._spoil = rig, random.Random(seed), faults, spoil
        self.is_calm, self.is_upgraded, self.trace = False, False, []
        rig.clock = SimulatedClock()
        self.shard_count = self.chance.choice((1, 1, 1, 2, 3))
        has_targets = seed % SEEDS_TO_ONE_WITH_TARGETS == 3
        self._labels = list(TARGETS) if has_targets else ["label"]
        rig.configure(
            targets=TARGETS | {"tags": {"task": "tags", "default": []}} if has_targets else {},
            name=f"seed{seed}",
            shards=self.shard_count,
            standbys=self.chance.choice((0, 1)),
            topics={"partitions": self.chance.choice((2, 3))},
            labels={"wait": "2s", "max_pending": 12},
            network={"max_links": self.chance.choice((150, 100_000))},
            snapshots={"every": 12, "publish_every": self.chance.choice((0.001, 0.001, 1e6))},
        )
        self.pipeline = rig.pipeline()
        self.replicas = [Replica(self, f"disk{number}", "main") for number in range(2)]
        self._unsent, self._unlabelled, self._time = iter(TICKETS[has_targets]), [], START

    def connect(self):
        return self._spoil(connect(self.rig.config().broker))

    def happens(self, odds):
        return not self.is_calm and self.chance.random() < odds

    def run(self):
        self.is_upgraded = self.chance.random() < 0.4
        has_second_model = self.chance.random() < 0.4
        for step in range(STEPS):
            self.act()
            if has_second_model and step == STEPS // 3 and self._has_served():
                self.rig.replay("v2", disk="disk2", **SECOND_MODEL)
                self.replicas.append(Replica(self, "disk2", "v2"))
            if self.is_upgraded and step > STEPS // 3 and self.happens(0.15):
                self.chance.choice(self.replicas).upgrade()
            if len(self.replicas) == 3 and self.happens(0.1):
                self.rig.promote(self.chance.choice(("main", "v2")), force=True)
        for replica in self.replicas:
            if self.is_upgraded and replica.release == THIS:
                replica.upgrade()
        self._calm_down()
        try:
            with as_release(self.replicas[0].release):
                self._check()
        finally:
            for replica in self.replicas:
                replica.kill()

    def act(self):
        self.rig.clock.now += self.chance.uniform(0, 0.8)
        self._feed()
        free = [replica for replica in self.replicas if not replica.is_in_a_call]
        for replica in free:
            if self.happens(0.3 if not replica.shards else 0.03):
                replica.shards = frozenset(n for n in range(self.shard_count) if self.happens(0.8))
            if self.happens(0.015):
                replica.kill()
                self._spoil_disk(replica)
            if self.happens(0.8):
                replica.turn()

    def _feed(self):
        examples, labels = [], []
        for _ in range(self.chance.randint(0, 3)):
            self._time += self.chance.randint(0, 200)
            kind, ticket = self.chance.random(), next(self._unsent, None)
            if ticket is None or kind < 0.05:
                examples.append(Outgoing(None, b'{"cut', timestamp=self._time, partition=0))
            elif kind < 0.1:
                examples.append(Outgoing(ticket["id"].encode(), None, timestamp=self._time))
            elif kind < 0.3 and self._unlabelled:
                late = self.chance.choice(self._unlabelled)
                some = {key: late[key] for key in ["id", *self._some_labels()]}
                labels.append(record_of(some, self._time))
            elif kind < 0.6:
                self._unlabelled.append(ticket)
                examples.append(record_of(without_label(ticket, self._some_labels()), self._time))
            else:
                examples.append(record_of(ticket, self._time))
        names = self.pipeline.config.topic_names
        for topic, records in ((names.examples[0], examples), (names.labels[0], labels)):
            if records:
                self.rig.broker.send(topic, records)

    def _some_labels(self):
        """Each target's label comes at its own time."""
        if len(self._labels) == 1:
            return self._labels
        return self.chance.sample(self._labels, self.chance.randint(1, len(self._labels)))

    def _spoil_disk(self, replica):
        folder = self.rig.folder / replica.disk
        if self.happens(0.3):
            shutil.rmtree(folder, ignore_errors=True)
        elif self.happens(0.5) and (paths := self.rig.snapshots(replica.model, replica.disk)):
            whole = paths[0].read_bytes()
            paths[0].write_bytes(whole[: int(len(whole) * self.chance.random())])

    def _has_served(self):
        return all(shard["serving"] for shard in operations.status(self.pipeline)["shards"])

    def _calm_down(self):
        """One replica of each model gets every shard, until all have caught up."""
        self.is_calm, settled_for = True, 0
        for _ in range(200):
            self.rig.clock.now += 1
            for replica in self.replicas:
                is_first = replica.disk != "disk1"
                replica.shards = frozenset(range(self.shard_count) if is_first else ())
                replica.turn()
            status = operations.status(self.pipeline)
            ends = [shard["journal_end"] for shard in status["shards"]]
            wanted = status["promoted"] or "main"
            is_settled = all(shard["serving"] == wanted for shard in status["shards"])
            is_settled &= not status["lag"] and all(self._is_at(r, ends) for r in self.replicas)
            settled_for = settled_for + 1 if is_settled else 0
            if settled_for == 3:  # Each has read the control topic since, and taken its lessons.
                return
        raise AssertionError("the replicas never caught up")

    def _is_at(self, replica, ends):
        shards = replica.service.shards if replica.service else []
        if not shards or not replica.shards <= {shard.number for shard in shards}:
            return False
        return all(x.is_ready and x.model.position.next_entry == ends[x.number] for x in shards)

    def _check(self):
        rig, names = self.rig, self.rig.names
        inputs = read_topic(rig.broker, names.examples[0])
        answered = Counter(prediction["source"] for prediction in rig.predictions())
        answered += Counter(reject["source"].decode() for reject in rig.rejects())
        due = Counter(source for source, record in inputs.items() if record.value)
        assert answered == due, f"lost {list(due - answered)}, doubled {list(answered - due)}"
        replayed = {"main": rig.replayed_digests("check")}
        if len(self.replicas) == 3:
            replayed["v2"] = rig.replayed_digests("check2", **SECOND_MODEL)
        for replica in self.replicas:
            for shard in replica.service.shards:
                assert shard.model.fold.digest() == replayed[replica.model][shard.number], (
                    "diverged"
                )
        first, second = (replica.service.models for replica in self.replicas[:2])
        for model in second:
            assert as_server(model) == as_server(first[model.position.shard]), "diverged"
        for models in (each.service.models for each in self.replicas if each.shards):
            for heads in zip(*(model.fold.heads for model in models), strict=True):
                labels = sum(head.scoreboard.learned for head in heads)
                assert {head.network.learned for head in heads} == {labels}, "not shared once"
