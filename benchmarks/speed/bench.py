"""Runs a contender as a process on real Kafka, and watches it from outside."""

import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from confluent_kafka import Consumer, Producer, TopicPartition

from snowstream.brokers import BrokerSettings, connect
from snowstream.brokers.interface import Partition
from tests.support.kafka import LocalKafka, unique_name

CLIENTS = ("kafka-python", "confluent")
HERE = Path(__file__).parent


@contextmanager
def running_kafka() -> Iterator[str]:
    with tempfile.TemporaryDirectory() as folder, LocalKafka(folder) as kafka:
        yield kafka.servers


class Bench:
    """Fresh topics of one partition each."""

    def __init__(self, servers: str) -> None:
        self.servers, self.name = servers, unique_name("bench")
        self.examples, self.predictions = f"{self.name}-examples", f"{self.name}-predictions"
        self._settings = BrokerSettings(servers=servers)
        with closing(connect(self._settings)) as broker:
            for topic in (self.examples, self.predictions, f"{self.name}-journal"):
                broker.create_topic(topic, 1, {"retention.ms": "-1"})

    def service(self, client: str) -> list[str]:
        settings = [f"name={self.name}", f"broker.servers={self.servers}"]
        settings += [f"broker.client={client}", "metrics.port=0", "logs.level=warning"]
        return [sys.executable, "-m", "snowstream", "run", *(f"--set={s}" for s in settings)]

    def bare_loop(self, client: str) -> list[str]:
        return [sys.executable, str(HERE / "bare_loop.py"), client, self.servers, self.name]

    def quix(self, labels: list[str]) -> list[str]:
        script = str(HERE / "quix_peer.py")
        return ["uv", "run", "-q", "--script", script, self.servers, self.name, *labels]

    @contextmanager
    def running(self, command: list[str]) -> Iterator[subprocess.Popen[bytes]]:
        with tempfile.TemporaryDirectory() as folder:
            process = subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL)
            try:
                yield process
            finally:
                process.terminate()
                process.wait()

    def producer(self, **settings: int) -> Producer:
        return Producer({"bootstrap.servers": self.servers, **settings})

    def watcher(self, isolation: str = "read_committed") -> Consumer:
        settings = {"bootstrap.servers": self.servers, "group.id": f"{self.name}-watcher"}
        watcher = Consumer(settings | {"isolation.level": isolation, "fetch.wait.max.ms": 10})
        watcher.assign([TopicPartition(self.predictions, 0, 0)])
        return watcher

    def fill(self, messages: Iterable[bytes]) -> None:
        producer = self.producer()
        for number, message in enumerate(messages):
            producer.produce(self.examples, message, b"%d" % number)
            if number % 50_000 == 0:
                producer.flush()
        producer.flush()

    def rate_of(
        self,
        command: list[str],
        count: int,
        max_seconds: float,
        clock: Callable[[int], float] = lambda _: time.perf_counter(),
    ) -> float:
        """Messages a second, from the first commit seen to the last. Start-up is left out.

        `clock` is given the process's id.
        """
        examples, progress = Partition(self.examples, 0), [(0, 0.0)]
        with self.running(command) as process, closing(connect(self._settings)) as broker:
            while progress[-1][0] < count:
                if process.poll() is not None:
                    raise RuntimeError(f"{command} ended early")
                done = broker.group_offsets(self.name, [examples]).get(examples, 0)
                if done > progress[-1][0]:
                    progress.append((done, clock(process.pid)))
                    if progress[-1][1] - progress[1][1] > max_seconds:
                        break
                time.sleep(0.05)
        (first, began), (last, ended) = progress[1], progress[-1]
        return (last - first) / (ended - began)
