"""`tail` and `doctor` on a registry's messages."""

import json

import pytest
from typer.testing import CliRunner

from snowstream.brokers.interface import Outgoing
from snowstream.cli import app
from tests.checks.site import EXAMPLES
from tests.registry.bodies import avro_body, framed, record_schema
from tests.support.serializers import Producer, twins, without_id

TWINS = twins(30)


def produce(site, registry, kind, **options):
    producer = Producer(registry.url, kind, EXAMPLES, **options)
    site.broker.create_topic(EXAMPLES, 1)
    site.broker.send(EXAMPLES, [producer.record(twin) for twin in TWINS])
    return f"registry.url={registry.url}"


def tail(*arguments):
    done = CliRunner().invoke(app, ["tail", "--until-idle", *arguments], catch_exceptions=False)
    assert done.exit_code == 0, done.output
    return [json.loads(line) for line in done.stdout.splitlines()]


def test_tail_and_doctor_read_each_format(site, registry):
    produce(site, registry, "avro", by_header=True)
    produce(site, registry, "protobuf")
    url = produce(site, registry, "json")
    assert tail(EXAMPLES, "--set", url) == [without_id(twin) for twin in TWINS] * 3
    found = site.doctor(url, "input.id=$key")
    assert (found["examples"]["with_id"], found["examples"]["rejects"]) == (3 * len(TWINS), {})
    assert "customer.days" in [field["path"] for field in found["examples"]["fields"]]
    assert found.texts("ok", "registry")


def test_tail_reads_predictions_and_rejects_with_no_registry(site, registry):
    url, listed = (
        produce(site, registry, "avro"),
        record_schema(id={"type": "array", "items": "int"}),
    )
    site.send([framed(registry.add(listed), avro_body(listed, {"id": [1]})), framed(99, b"?")])
    site.serve(url, "output.format=avro")
    assert [each["actual"] for each in tail()] == [twin["label"] for twin in TWINS]
    assert [(each["kind"], each["value"]) for each in tail("snowstream-rejects")] == [
        ("bad_id", '{"id": [1]}'),
        ("unknown_schema", "\0\0\0\0c?"),
    ]


@pytest.mark.parametrize("by_header", [False, True])
def test_doctor_recognises_a_framing_and_prints_the_config(site, registry, by_header):
    produce(site, registry, "avro", by_header=by_header)
    [warning] = [text for text in site.doctor(status=2).texts("warning") if "Registry" in text]
    assert "30 of the newest 30" in warning
    assert "registry: {url: " in warning


def test_doctor_tells_an_unknown_schema_from_an_outage(site, registry):
    url = produce(site, registry, "avro")
    site.broker.send(EXAMPLES, [Outgoing(None, framed(99, b"?"))])
    examples = site.doctor(url)["examples"]
    assert (examples["sampled"], list(examples["rejects"])) == (31, ["unknown_schema"])
    registry.failure = (503, b"")
    assert "HTTP 503" in site.doctor(url, status=1).only("problem")
