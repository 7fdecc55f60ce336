"""Generated input: labelled examples, examples whose label comes late, and malformed messages."""

import json
import random
import threading
import time
from contextlib import contextmanager
from itertools import count, islice

from confluent_kafka import Producer

LABELS = [f"team{number}" for number in range(5)]
TARGETS = {"team": {"label": "label"}, "tags": {"task": "tags"}, "hours": {"task": "number"}}
MALFORMED = [b'{"id": "cut', b"\xff\xfe", b"42", b""]

# A late label comes up to this many messages after its example.
MAX_LABEL_DELAY = 500

TICK = 0.1
# Each tick costs each shard a commit. A test that lays its own traps needs few of them.
SLOW_TICK = 0.4
SURGE_RATE = 2000

# librdkafka at its quickest to give up a broker. By default it waits a minute for a frozen one.
QUICK_FAILOVER = {
    "topic.metadata.refresh.interval.ms": 500,
    "socket.timeout.ms": 3000,
    "socket.connection.setup.timeout.ms": 3000,
    "reconnect.backoff.max.ms": 500,
    "log_level": 0,
}


def with_targets(messages, seed):
    """Adds tags and hours to each example. Either comes with it, or later and on its own."""
    chance, late = random.Random(seed), []
    for kind, key, value in messages:
        if kind == "examples" and isinstance(value, str):
            example = json.loads(value)
            tags = [f"of{divisor}" for divisor in (2, 3, 5) if example["amount"] % divisor == 0]
            for name, label in (
                ("tags", tags),
                ("hours", example["amount"] / 8 + chance.randrange(20)),
            ):
                if chance.random() < 0.7:
                    example[name] = label
                else:
                    late.append({"id": key, name: label})
            value = json.dumps(example)
        yield kind, key, value
        while len(late) > MAX_LABEL_DELAY // 4:
            label = late.pop(chance.randrange(len(late)))
            yield "labels", label["id"], json.dumps(label)


def generate_messages(seed):
    """The kind of topic, key and value of each, without end."""
    chance, unlabelled = random.Random(seed), []
    for number in count():
        id_, label, kind = f"{seed}-{number}", chance.choice(LABELS), chance.random()
        words = [f"{label}x{chance.randrange(30)}", *(f"w{chance.randrange(2000)}" for _ in "1234")]
        example = {"id": id_, "text": " ".join(words), "amount": chance.randrange(1000)}
        if kind < 0.02:
            yield chance.choice(("examples", "labels")), id_, chance.choice(MALFORMED)
        elif kind < 0.03:
            yield "examples", id_, None
        elif unlabelled and (kind < 0.25 or len(unlabelled) > MAX_LABEL_DELAY // 4):
            late = unlabelled.pop(chance.randrange(len(unlabelled)))
            yield "labels", late["id"], json.dumps(late)
        elif kind < 0.5:
            unlabelled.append({"id": id_, "label": label})
            yield "examples", id_, json.dumps(example)
        else:
            yield "examples", id_, json.dumps(example | {"label": label})


class Load:
    """Writes each message, however long the broker is away."""

    def __init__(self, servers, name, seed=0, has_targets=False, **options):
        self.sent, self._name, self._failures = 0, name, []
        self._messages, self._surge_to = generate_messages(seed), 0
        if has_targets:
            self._messages = with_targets(self._messages, seed)
        self.producer = Producer(
            {
                "bootstrap.servers": servers,
                "enable.idempotence": True,
                "queue.buffering.max.messages": 0,
                "delivery.report.only.error": True,
                "on_delivery": lambda error, _: self._failures.append(error),
                **QUICK_FAILOVER,
                **options,
            }
        )

    def send(self, count):
        self._produce(count)
        assert self.producer.flush(120) == 0
        assert not self._failures, self._failures[0]

    @contextmanager
    def flowing(self, rate, tick=TICK):
        """Sends this many messages a second, for the length of the block."""
        stop = threading.Event()

        def flow():
            ticked_at, due = time.monotonic(), self.sent
            while not stop.wait(tick):
                elapsed = time.monotonic() - ticked_at
                ticked_at += elapsed
                due += elapsed * (SURGE_RATE if self.sent < self._surge_to else rate)
                self._produce(int(due) - self.sent)

        thread = threading.Thread(target=flow, daemon=True)
        thread.start()
        try:
            yield
        finally:
            stop.set()
            thread.join()
        self.send(max(0, self._surge_to - self.sent))

    def surge_to(self, total):
        """Make the flow fast until this many have been sent in all."""
        self._surge_to = total

    def _produce(self, count):
        for kind, key, value in islice(self._messages, count):
            self.producer.produce(f"{self._name}-{kind}", value, key)
        self.sent += count
