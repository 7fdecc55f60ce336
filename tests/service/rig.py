"""A pipeline driven in this process, one turn at a time."""

import json
import threading
import time
import uuid
from contextlib import closing
from itertools import islice

from snowstream.brokers import connect
from snowstream.brokers.interface import Outgoing, Partition
from snowstream.clock import Clock
from snowstream.config import Config
from snowstream.demo.tickets import generate_tickets
from snowstream.journal.entry import Slice
from snowstream.journal.merge import EntryFeed
from snowstream.journal.pipeline import Pipeline
from snowstream.journal.scanning import scan_with
from snowstream.journal.steps import Step, decode_stored
from snowstream.model.feed import RowFeed
from snowstream.model.fold import Fold
from snowstream.model.results import result_of
from snowstream.operations.promotion import promote
from snowstream.operations.replay import Replay
from snowstream.service.service import Service

HOUR = 3_600_000
TARGETS = {"team": {}, "tags": {"task": "tags"}, "hours": {"task": "number"}}

# Recent enough for Kafka's retention, and early enough to add two days to.
START = (round(time.time() * 1000) // HOUR - 72) * HOUR


def tickets(count, start=0, targets=False):
    generated = islice(generate_tickets(drift_every=10**9, targets=targets), start, start + count)
    return [json.loads(ticket) for ticket in generated]


def without_label(message, labels=("label",)):
    return {key: value for key, value in message.items() if key not in labels}


def record_of(message, timestamp=None, partition=None):
    key = str(message["id"]).encode() if "id" in message else None
    return Outgoing(key, json.dumps(message).encode(), (), partition, timestamp)


def trained_fold(messages, settings=None):
    fold = Fold(settings or Config().model_settings)
    values = [json.dumps(message).encode() for message in messages]
    fold.apply(RowFeed(values, range(len(values)), ""))
    return fold


def fold_records(fold, topic, records, written_at, answers=None):
    slices = [Slice(topic == "labels", Partition(topic, 0), records)]
    fold.apply(EntryFeed(slices, written_at, fold.partition_times), answers)


def digest_of_training(messages, settings=None):
    return trained_fold(messages, settings).digest()


def merged(base, changes):
    both = {key for key in changes if isinstance(base.get(key), dict)}
    return base | changes | {key: base[key] | changes[key] for key in both}


class SkippingClock(Clock):
    """Real time, which a test can move on."""

    def __init__(self):
        self.skipped = 0

    def monotonic(self):
        return time.monotonic() + self.skipped

    def time(self):
        return time.time() + self.skipped


class Rig:
    def __init__(self, broker_settings, folder):
        self.folder, self.clock = folder, SkippingClock()
        self.base = {"name": f"p{uuid.uuid4().hex[:10]}", "broker": broker_settings}
        self.broker = connect(broker_settings)
        self._running = []

    def close(self):
        for service in list(self._running):
            self.stop(service)
        self.broker.close()

    def configure(self, **changes):
        """Changes the config of all that follows."""
        self.base = merged(self.base, changes)

    def config(self, disk="disk", **changes):
        on_disk = merged(self.base, {"snapshots": {"path": self.folder / disk}})
        return Config.model_validate(merged(on_disk, changes))

    @property
    def names(self):
        return self.config().topic_names

    @property
    def examples(self):
        return Partition(self.names.examples[0], 0)

    def pipeline(self, **changes):
        return Pipeline.prepare(self.config(**changes), self.broker, self.clock)

    def send(self, messages, topic=None, at=None):
        """With `at`, the messages are dated a millisecond apart from then on."""
        if not self.broker.topics([self.names.journal]):
            self.pipeline()
        records = [
            message if isinstance(message, Outgoing) else record_of(message, at and at + index)
            for index, message in enumerate(messages)
        ]
        self.broker.send(topic or self.names.examples[0], records)

    def start(self, accept_gap=False, skip=(), **changes):
        service = Service(
            self.config(**changes), accept_gap=accept_gap, skip=skip, clock=self.clock
        )
        self._running.append(service)
        return service

    def settle(self, service):
        service.run(threading.Event(), until_idle=True)
        return result_of(service.models) | {"role": service.role}

    def turn_until(self, condition, *services, skip=0.0):
        give_up_at = time.monotonic() + 60
        while not condition():
            assert time.monotonic() < give_up_at, "it never came about"
            self.clock.skipped += skip
            for service in services:
                service.turn(0.01)

    def stop(self, service, publish=True):
        self._running.remove(service)
        service.close(publish=publish)

    def serve(self, **changes):
        """As `run --until-idle`."""
        service = self.start(**changes)
        try:
            return self.settle(service)
        finally:
            self.stop(service)

    def replay(
        self, into, since=None, until=None, source=None, allow_gaps=False, skip=(), **changes
    ):
        replay = Replay(self.pipeline(**changes), into, since, until, source, allow_gaps, skip)
        return result_of(replay.run(threading.Event(), lambda *_: None))

    def replayed_digests(self, into, **changes):
        """By shard."""
        models = Replay(self.pipeline(**changes), into).run(threading.Event(), lambda *_: None)
        return [model.fold.digest() for model in models]

    def promote(self, model, force=False):
        return promote(self.pipeline(), model, force=force)

    def records(self, topic):
        return list(read_topic(self.broker, topic).values())

    def entries(self):
        """Of every shard, each whole."""
        entries = []
        for record in self.records(self.names.journal):
            stored = decode_stored(record.value, "")
            entries.append(stored.after(entries[-1]) if isinstance(stored, Step) else stored)
        return entries

    def rejects(self):
        return [dict(record.headers) for record in self.records(self.names.rejects)]

    def predictions(self):
        return [json.loads(record.value) for record in self.records(self.names.predictions)]

    def snapshots(self, model="main", disk="disk"):
        """The newest first."""
        return [each.path for each in self.pipeline(disk=disk).folder(model).snapshots()]


def read_topic(broker, topic):
    """Every committed record, by its source."""
    count = broker.topics([topic])[topic].partition_count
    partitions = [Partition(topic, number) for number in range(count)]
    first, ends = broker.first_offsets(partitions), broker.end_offsets(partitions)
    found = {}
    for partition in partitions:
        with closing(broker.reader(headers=True)) as reader:
            records = scan_with(reader, partition, first[partition], ends[partition])
            found |= {f"{partition}/{record.offset}": record for record in records}
    return found
