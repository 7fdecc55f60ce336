"""Audits a pipeline from its topics alone. It shares no code with snowstream.

It knows only the messages that `Load` writes: every example has an id of its own, at most one
label for each target, and a key that takes all to the same partition.
"""

import json
from bisect import bisect_left
from collections import Counter, defaultdict
from contextlib import closing
from dataclasses import dataclass, field
from itertools import groupby

from confluent_kafka import OFFSET_BEGINNING, Consumer, KafkaError, TopicPartition

PATIENCE = 60
LABEL_KEYS = ("label", "tags", "hours")


@dataclass
class Audit:
    messages: int = 0
    predictions: int = 0
    rejects: int = 0
    lost: list = field(default_factory=list)
    """Inputs with no answer."""
    doubled: list = field(default_factory=list)
    """Inputs with several."""
    wrong: list = field(default_factory=list)
    """Answers of the wrong kind or id, or to what is no committed input."""
    journal_faults: list = field(default_factory=list)
    entries: dict = field(default_factory=dict)
    """By shard, how many the journal has."""
    labels_sent: int = 0
    labels_learned: int = 0
    models: set = field(default_factory=set)
    """The orders in which models answered, as the partitions of predictions show them."""

    def assert_promise_holds(self):
        lists = {name: getattr(self, name) for name in ("lost", "doubled", "wrong")}
        found = [f"{len(each)} {name}, such as {each[:3]}" for name, each in lists.items() if each]
        found += self.journal_faults[:5]
        if self.labels_learned != self.labels_sent:
            found.append(f"{self.labels_learned} of {self.labels_sent} labels were learned")
        assert self.predictions, "nothing was predicted"
        assert not found, "; ".join(found)


def audit(servers, name):
    """Call it once the input has stopped, and has been answered."""
    result = Audit()
    with closing(bare_consumer(servers, "checker")) as consumer:
        due, offsets = _read_input(consumer, name, result)
        _check_answers(consumer, name, due, result)
        _check_journal(consumer, name, offsets, result)
    return result


def bare_consumer(servers, group, options=None):
    return Consumer(
        {
            "bootstrap.servers": servers,
            "group.id": group,
            "isolation.level": "read_committed",
            "enable.auto.commit": False,
            "enable.partition.eof": True,
            "fetch.wait.max.ms": 20,
            "fetch.queue.backoff.ms": 10,
            "reconnect.backoff.max.ms": 500,
            "log_level": 0,
            **(options or {}),
        }
    )


def partitions_of(consumer, topic):
    numbers = consumer.list_topics(topic, PATIENCE).topics[topic].partitions
    return [TopicPartition(topic, number, OFFSET_BEGINNING) for number in sorted(numbers)]


def read(consumer, topic):
    """Every committed record, one partition after another."""
    for partition in partitions_of(consumer, topic):
        consumer.assign([partition])
        while True:
            record = consumer.poll(PATIENCE)
            assert record is not None, f"reading {topic} has stalled"
            if record.error() is None:
                yield record
                continue
            assert record.error().code() == KafkaError._PARTITION_EOF, record.error()
            break


def _parsed(value):
    try:
        message = json.loads(value)
    except ValueError:
        return None
    return message if isinstance(message, dict) else None


def _read_input(consumer, name, result):
    """Returns the answer due to each source (an id, or None for a reject), and the offsets."""
    due, offsets, examples, late = {}, defaultdict(list), set(), set()
    for topic in (f"{name}-examples", f"{name}-labels"):
        for record in read(consumer, topic):
            result.messages += 1
            offsets[topic, record.partition()].append(record.offset())
            if record.value() is None:
                continue
            source = f"{topic}/{record.partition()}/{record.offset()}"
            message = _parsed(record.value())
            if message is None:
                due[source] = None
                continue
            labels = {(message["id"], key) for key in LABEL_KEYS if key in message}
            if topic.endswith("-examples"):
                due[source] = message["id"]
                examples.add(message["id"])
                # The load's producer can write a message twice, which is then two examples.
                result.labels_sent += len(labels)
            else:
                late |= labels
    result.labels_sent += sum(id_ in examples for id_, _ in late)
    return due, offsets


def _check_answers(consumer, name, due, result):
    answered, models = Counter(), defaultdict(list)

    def note(source, answer):
        answered[source] += 1
        if source not in due or due[source] != answer:
            result.wrong.append(source)

    for record in read(consumer, f"{name}-predictions"):
        prediction = json.loads(record.value())
        note(prediction["source"], prediction["id"])
        models[record.partition()].append(prediction["model"])
        result.predictions += 1
    for record in read(consumer, f"{name}-rejects"):
        note(dict(record.headers())["source"].decode(), None)
        result.rejects += 1
    result.lost = [source for source in due if source not in answered]
    result.doubled = [source for source, count in answered.items() if count > 1]
    result.models = {tuple(model for model, _ in groupby(each)) for each in models.values()}


def _check_journal(consumer, name, offsets, result):
    """Entries are numbered without holes, and their ranges tile the input."""
    faults, reached, counted, learned = result.journal_faults, Counter(), Counter(), {}
    last = {}
    for record in read(consumer, f"{name}-journal"):
        entry, shard = json.loads(record.value()), record.partition()
        last[shard] = entry = _after(last[shard], *entry["step"]) if "step" in entry else entry
        place = f"entry {entry['number']} of shard {shard}"
        if entry["number"] != result.entries.get(shard, 0):
            faults.append(f"{place} stands where entry {result.entries.get(shard, 0)} should")
        result.entries[shard] = entry["number"] + 1
        learned[shard] = entry["served_by"]["counts"]["learned"]
        for key, (start, end, records, _) in _ranges(entry):
            if start != reached[key] or key[1] % entry["shards"] != shard:
                faults.append(f"{place} takes {key} from {start}, after {reached[key]}")
            reached[key], counted[key] = end, counted[key] + records
            if counted[key] != bisect_left(offsets[key], end):
                faults.append(f"{place} miscounts the records of {key} below {end}")
    faults += [
        f"no entry covers {key} from {reached[key]} on"
        for key, present in offsets.items()
        if present and reached[key] <= present[-1]
    ]
    result.labels_learned = sum(learned.values())


def _after(entry, number, _milliseconds, moves, gains, _lessons):
    """The entry, changed by a step."""
    moved = {place: move for place, *move in moves}
    for place, (_, numbers) in enumerate(_ranges(entry)):
        offsets, records, checksum = moved.get(place, (0, 0, 0))
        numbers[:] = numbers[1], numbers[1] + offsets, records, checksum
    counts = entry["served_by"]["counts"]
    counts["learned"] += dict(zip(counts, gains, strict=True))["learned"]
    return entry | {"number": number}


def _ranges(entry):
    for topic in entry["topics"]:
        for number, numbers in topic["partitions"].items():
            yield (topic["name"], int(number)), numbers
