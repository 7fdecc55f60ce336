"""POST /predict beside the same server with an empty handler: `python -m benchmarks.http_latency`.

A replica works through a backlog of generated tickets, and is then quiet. Each server has a client
process that asks at a steady rate, both at the same time. A request is timed from when it was due,
so a stall counts for every request that it holds up.
"""

import argparse
import json
import multiprocessing
import re
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from http.client import HTTPConnection
from itertools import islice
from multiprocessing.connection import Connection
from multiprocessing.synchronize import Event
from pathlib import Path
from statistics import median, quantiles

from aiohttp import web

from benchmarks.speed.bench import CLIENTS, running_kafka
from snowstream.brokers import BrokerSettings, connect
from snowstream.brokers.interface import Outgoing
from snowstream.config.schema import ApiSettings
from snowstream.demo.tickets import generate_tickets
from snowstream.service.http.server import serve
from tests.support.admin import wait_until
from tests.support.commands import Workspace
from tests.support.kafka import unique_name

RATE = 200
DISTINCT_TICKETS = 20_000

PROCESSES = multiprocessing.get_context("spawn")


def serve_nothing(ports: Connection) -> None:
    async def handle(request: web.BaseRequest) -> web.Response:
        await request.read()
        return web.Response(body=b"{}", content_type="application/json")

    with serve(ApiSettings(port=0), handle) as port:
        ports.send(port)
        ports.recv()


@contextmanager
def empty_server() -> Iterator[int]:
    ours, theirs = PROCESSES.Pipe()
    process = PROCESSES.Process(target=serve_nothing, args=(theirs,), daemon=True)
    process.start()
    try:
        yield ours.recv()
    finally:
        ours.send("stop")
        process.join()


def ask(link: HTTPConnection, question: bytes) -> dict[str, int]:
    link.request("POST", "/predict", question)
    response = link.getresponse()
    body = response.read()
    if response.status != 200:
        raise RuntimeError(body)
    return json.loads(body)


def ask_steadily(orders: Connection, stop: Event, questions: list[bytes]) -> None:
    """For each port that it is sent, it sends back the latencies in ms until `stop`."""
    orders.send("ready")
    for port, last_step in iter(orders.recv, None):
        latencies: list[float] = []
        with closing(HTTPConnection("127.0.0.1", port)) as link, ExitStack() as at_end:
            at_end.callback(stop.set)  # After a failure too, so that the run ends.
            began = time.perf_counter()
            while not stop.is_set():
                due = began + len(latencies) / RATE
                time.sleep(max(0, due - time.perf_counter()))
                answer = ask(link, questions[len(latencies) % len(questions)])
                latencies.append(1000 * (time.perf_counter() - due))
                if answer.get("model_step", -1) == last_step:
                    stop.set()
        orders.send(latencies)


class Clients:
    """Two processes, started before the clock runs."""

    def __init__(self, questions: list[bytes]) -> None:
        self._stop, self._pipes = PROCESSES.Event(), []
        for _ in range(2):
            ours, theirs = PROCESSES.Pipe()
            arguments = (theirs, self._stop, questions)
            PROCESSES.Process(target=ask_steadily, args=arguments, daemon=True).start()
            self._pipes.append(ours)
        for pipe in self._pipes:
            pipe.recv()

    def measure(self, ports: list[int], seconds: float, last_step: int | None) -> list[list[float]]:
        """It ends sooner if the model reaches `last_step`."""
        self._stop.clear()
        for pipe, port in zip(self._pipes, ports, strict=True):
            pipe.send((port, last_step))
        self._stop.wait(seconds)
        self._stop.set()
        return [pipe.recv() for pipe in self._pipes]

    def close(self) -> None:
        for pipe in self._pipes:
            pipe.send(None)


def fill(settings: BrokerSettings, topic: str, tickets: list[dict], count: int) -> None:
    rests = [json.dumps(ticket).encode()[1:] for ticket in tickets]
    with closing(connect(settings)) as broker:
        broker.create_topic(topic, 1)
        for start in range(0, count, len(rests)):
            numbered = zip(range(start, count), rests, strict=False)
            broker.send(topic, [Outgoing(None, b'{"id":%d,%b' % each) for each in numbered])


def report(client: str, phase: str, ours: list[float], empty: list[float]) -> None:
    p99, empty_p99 = (quantiles(each, n=100)[-1] for each in (ours, empty))
    print(
        f"| {client} | {phase} | {len(ours):,} | {median(ours):.1f} | {p99:.1f} | {max(ours):.0f} "
        f"| {median(empty):.1f} | {empty_p99:.1f} | {p99 - empty_p99:.1f} |",
        flush=True,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--client", choices=["embedded", *CLIENTS], nargs="+", default=CLIENTS)
    parser.add_argument("--backlog", type=int, default=1_000_000, help="labelled messages")
    parser.add_argument("--seconds", type=float, default=20, help="of the quiet phase")
    options = parser.parse_args()
    generated = map(json.loads, islice(generate_tickets(10**9), DISTINCT_TICKETS))
    tickets = [{key: x for key, x in each.items() if key != "id"} for each in generated]
    clients = Clients([json.dumps(each | {"label": None}).encode() for each in tickets[:1000]])
    print("| client | replica | requests | median | p99 | max | empty: median | p99 | more |")
    print("|---|---" + "|--:" * 7 + "|")
    with ExitStack() as stack:
        stack.callback(clients.close)
        empty = stack.enter_context(empty_server())
        servers = stack.enter_context(running_kafka()) if {*options.client} & {*CLIENTS} else None
        for client in options.client:
            folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
            broker = {"servers": servers, "client": client}
            broker = {"path": str(folder / "broker.db")} if client == "embedded" else broker
            name = unique_name("http")
            fill(BrokerSettings(**broker), f"{name}-examples", tickets, options.backlog)
            with Workspace(folder, {"name": name, "broker": broker}) as workspace:
                replica = workspace.start(api__port=0)
                wait_until(lambda replica=replica: "is serving" in replica.log, 120)
                ports = [int(re.findall(r":(\d+)/predict", replica.log)[0]), empty]
                report(client, "backlog", *clients.measure(ports, 3600, options.backlog))
                time.sleep(1)  # For the last commit.
                report(client, "quiet", *clients.measure(ports, options.seconds, None))


if __name__ == "__main__":
    main()
