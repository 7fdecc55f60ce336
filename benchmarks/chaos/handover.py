"""How long output stops when a shard changes hands: python -m benchmarks.chaos.handover

Times are those at which a read_committed consumer gets the journal's entries, which are committed
with their predictions.
"""

import argparse
import json
import os
import random
import signal
import statistics
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import NamedTuple

from tests.chaos import checker
from tests.chaos.cluster import Cluster
from tests.chaos.fleet import PATIENCE, SESSION_TIMEOUT, Fleet, Node
from tests.chaos.load import LABELS
from tests.support.admin import wait_until

OTHER_SETTINGS = ["--set", "network.bias=false"]
NEW_WORDS_PER_MESSAGE = 200


class Arrival(NamedTuple):
    time: float
    model: str
    has_answers: bool


@contextmanager
def watching_the_journal(fleet: Fleet) -> Iterator[list[list[Arrival]]]:
    """Gives each shard's arrivals, which grow."""
    arrivals: list[list[Arrival]] = [[] for _ in range(fleet.shards)]
    stop = threading.Event()

    def watch() -> None:
        with closing(checker.bare_consumer(fleet.servers, "watcher")) as consumer:
            consumer.assign(checker.partitions_of(consumer, f"{fleet.name}-journal"))
            while not stop.is_set():
                if (record := consumer.poll(0.1)) is not None and record.error() is None:
                    entry = json.loads(record.value())
                    spans = [s for topic in entry["topics"] for s in topic["partitions"].values()]
                    has_answers = any(records for _, _, records, _ in spans)
                    arrival = Arrival(time.monotonic(), entry["served_by"]["model"], has_answers)
                    arrivals[record.partition()].append(arrival)

    thread = threading.Thread(target=watch)
    thread.start()
    try:
        yield arrivals
    finally:
        stop.set()
        thread.join()


def first_answers_after(arrivals: list[Arrival], begins: Callable[[Arrival], bool]) -> float:
    def find() -> float | None:
        start = next(filter(begins, arrivals), None)
        later = (a.time for a in arrivals if start and a.time >= start.time and a.has_answers)
        return next(later, None)

    return wait_until(find, PATIENCE)


def time_failover(nodes: list[Node], arrivals: list[list[Arrival]], ending: int) -> float:
    """From the signal until the successor has answered, on every shard that the owner had."""
    owner = max(nodes, key=lambda node: len(node.shards_served()))
    shards, sent_at = owner.shards_served(), time.monotonic()
    owner.process.send_signal(ending)

    def is_takeover(arrival: Arrival) -> bool:
        return arrival.time > sent_at and not arrival.has_answers

    answered_at = max(first_answers_after(arrivals[shard], is_takeover) for shard in shards)
    owner.process.wait()
    owner.kill()
    owner.start().wait_for("standby")
    return answered_at - sent_at


def time_promotion(fleet: Fleet, arrivals: list[list[Arrival]], model: str) -> float:
    """The longest that any shard's output paused."""
    began = time.monotonic()
    fleet.operator.run("promote", model)
    pauses = []
    for shard in arrivals:
        first = first_answers_after(shard, lambda each: each.time > began and each.model == model)
        pauses.append(first - max(a.time for a in shard if a.has_answers and a.model != model))
    return max(pauses)


def grow_the_model(fleet: Fleet, words: int) -> None:
    chance = random.Random(0)
    for number in range(words // NEW_WORDS_PER_MESSAGE):
        text = " ".join(f"n{number}w{index}" for index in range(NEW_WORDS_PER_MESSAGE))
        message = {"id": f"grow-{number}", "label": chance.choice(LABELS), "text": text}
        fleet.load.producer.produce(f"{fleet.name}-examples", json.dumps(message), message["id"])
    fleet.load.send(1000)
    fleet.wait_for_answers()


def measure(fleet: Fleet, options: argparse.Namespace, words: int) -> dict[str, object]:
    pair = [fleet.add().start().wait_for("serving")]
    grow_the_model(fleet, words)
    pair.append(fleet.add().start().wait_for("standby"))
    links = int(pair[0].process.metric("links"))
    times: dict[str, list[float]] = {}

    def record(name: str, timing: Callable[..., float], *arguments: object) -> None:
        for node in fleet.nodes:
            wait_until(lambda n=node: n.process.metric("caught_up") == fleet.shards, PATIENCE)
        time.sleep(2 + random.random())
        times.setdefault(name, []).append(timing(*arguments))

    with watching_the_journal(fleet) as arrivals, fleet.load.flowing(options.rate):
        for _ in range(options.rounds):
            record("sigterm", time_failover, pair, arrivals, signal.SIGTERM)
            record("sigkill", time_failover, pair, arrivals, signal.SIGKILL)
        fleet.operator.run("replay", "--into", "v2", *OTHER_SETTINGS)
        fleet.add(model="v2").start().wait_for("shadow")
        for _ in range(options.rounds):
            record("promotion", time_promotion, fleet, arrivals, "v2")
            record("rollback", time_promotion, fleet, arrivals, "main")
    fleet.finish({"main": [], "v2": OTHER_SETTINGS})
    seconds = {
        name: {"median": round(statistics.median(each), 2), "worst": round(max(each), 2)}
        for name, each in times.items()
    }
    return {"links": links, **seconds, "load_average": round(os.getloadavg()[0], 1)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--clients", nargs="+", default=["kafka-python", "confluent"])
    parser.add_argument("--words", nargs="+", type=int, default=[0, 5_000_000], help="to learn")
    parser.add_argument("--shards", type=int, default=1)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--rate", type=int, default=1000, help="messages a second")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, Cluster(Path(folder, "kafka")) as cluster:
        for client in options.clients:
            for words in options.words:
                path, shards = Path(folder, f"{client}-{words}"), options.shards
                with Fleet(cluster.servers, path, client, partitions=6, shards=shards) as fleet:
                    setup = {"client": client, "shards": shards, "session": SESSION_TIMEOUT}
                    print(json.dumps(setup | measure(fleet, options, words)), flush=True)


if __name__ == "__main__":
    main()
