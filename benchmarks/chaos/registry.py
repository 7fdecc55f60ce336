"""The service on real Kafka and a real Apicurio Registry, fed by confluent-kafka's serializers.

For each format, generated tickets pass through a change of schema while the registry is frozen, and
a SIGKILL under load while it is frozen again. The model must have the digest of a pipeline that
got the same tickets as JSON. It needs Java 17 and Maven, and takes about three minutes.
"""

import signal
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import typer

from snowstream.brokers import BrokerSettings, connect
from snowstream.brokers.interface import Outgoing
from tests.service.rig import read_topic
from tests.support.admin import wait_until
from tests.support.commands import Workspace
from tests.support.kafka import LIGHT_JVM, LocalKafka, unique_name
from tests.support.registries import Apicurio
from tests.support.serializers import FORMATS, Producer, deserialized, plain_record, twins

# In each of three parts: under the first schema, under the second, and around the SIGKILL.
PART = 4000
PARTS = [twins(PART), twins(PART, PART, version=2), twins(PART, 2 * PART, version=2)]


class Site:
    """One pipeline, with a folder for its commands."""

    def __init__(self, folder: Path, servers: str, client: str, **config: object) -> None:
        name, settings = unique_name(), {"servers": servers, "client": client, "session_timeout": 6}
        self.examples, self.predictions = f"{name}-examples", f"{name}-predictions"
        config |= {"name": name, "broker": settings, "input": {"id": "$key"}}
        self.workspace = Workspace(folder / name, config | {"metrics": {"port": None}})
        self.broker = connect(BrokerSettings(**settings))
        self.broker.create_topic(self.examples, 1)

    def send(self, records: list[Outgoing]) -> None:
        self.broker.send(self.examples, records)

    def close(self) -> None:
        self.workspace.__exit__()
        self.broker.close()


@contextmanager
def frozen(registry: Apicurio) -> Iterator[None]:
    """It keeps its schemas in memory, so it cannot be killed."""
    registry.process.send_signal(signal.SIGSTOP)
    try:
        yield
    finally:
        registry.process.send_signal(signal.SIGCONT)


def run_twin(site: Site) -> tuple[str, list[dict[str, object]]]:
    site.send([plain_record(twin) for part in PARTS for twin in part])
    return site.workspace.result("run", "--until-idle")["digest"], site.workspace.tail()


def run_format(site: Site, registry: Apicurio, kind: str) -> tuple[str, list[dict[str, object]]]:
    old, new = (Producer(registry.url, kind, site.examples, version=n) for n in (1, 2))
    replica = site.workspace.start().wait_for_role("serving")
    site.send(list(map(old.record, PARTS[0])))
    wait_until(lambda: replica.metric("examples_total") == PART, 60)
    second, third = (list(map(new.record, part)) for part in PARTS[1:])

    with frozen(registry):
        site.send(second)
        wait_until(lambda: "waiting for the registry" in replica.get("/readyz")[1], 60)
        assert "Waiting for it" in replica.log
        assert replica.metric("examples_total") == PART
    wait_until(lambda: replica.metric("examples_total") == 2 * PART, 60)
    wait_until(lambda: replica.get("/readyz")[0] == 200)

    with frozen(registry):
        for start in range(0, PART, 100):
            site.send(third[start : start + 100])
            if start == PART // 2:
                replica.kill()
        result = site.workspace.result("run", "--until-idle")
        replayed = site.workspace.result("replay", "--into", "again")
    assert (result["rejected"], replayed["digest"]) == (0, result["digest"]), (result, replayed)
    assert site.workspace.result("doctor")["examples"]["rejects"] == {}
    assert len(site.workspace.tail(site.examples)) == 3 * PART
    answers = read_topic(site.broker, site.predictions).values()
    return result["digest"], deserialized(registry.url, site.predictions, answers)


def essence(predictions: list[dict[str, object]]) -> list[list[object]]:
    keys = ("id", "prediction", "confidence", "top", "actual", "model_step")
    return [[each[key] for key in keys] for each in predictions]


def main(client: str = "kafka-python") -> None:
    with (
        tempfile.TemporaryDirectory() as name,
        LocalKafka(Path(name, "kafka"), jvm_options=LIGHT_JVM) as kafka,
        Apicurio(name) as registry,
    ):
        with closing(Site(Path(name), kafka.servers, client)) as site:
            expected, answers = run_twin(site)
        print(f"plain JSON: digest {expected}, {len(answers):,} predictions", flush=True)
        config = {"registry": {"url": registry.url}, "output": {"format": "avro"}}
        for kind in FORMATS:
            with closing(Site(Path(name), kafka.servers, client, **config)) as site:
                digest, got = run_format(site, registry, kind)
            print(f"{kind}: digest {digest}, {len(got):,} predictions in Avro", flush=True)
            assert digest == expected, "the digest is not that of the JSON twin"
            assert essence(got) == essence(answers), "the predictions are not those of the twin"
    print("All agree.")


if __name__ == "__main__":
    typer.run(main)
