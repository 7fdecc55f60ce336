"""With shards, producers that hash keys differently send a label away from its example."""

import json

import pytest
from confluent_kafka import consistent

from snowstream.brokers.interface import Outgoing
from tests.checks.site import EXAMPLES, LABELS, tickets
from tests.service.rig import without_label

PARTITIONS = 3
ROWS = tickets(150)
PLACERS = {
    "send": lambda key: None,
    "librdkafka": lambda key: consistent(key.encode(), PARTITIONS),
    "round robin": lambda key: int(key[-1]) % PARTITIONS,
}


@pytest.mark.parametrize(
    ("examples_by", "labels_by", "shards", "is_named"),
    [
        ("librdkafka", "send", 3, True),
        ("librdkafka", "send", 1, False),
        ("librdkafka", "librdkafka", 3, False),
        ("send", "send", 3, False),
        ("round robin", "round robin", 3, False),
    ],
)
def test_doctor_names_two_partitioners(site, examples_by, labels_by, shards, is_named):
    labels = [{"id": row["id"], "label": row["label"]} for row in ROWS]
    for topic, rows, by in (
        (EXAMPLES, map(without_label, ROWS), examples_by),
        (LABELS, labels, labels_by),
    ):
        site.broker.create_topic(topic, PARTITIONS)
        keyed = [(row["id"], json.dumps(row).encode()) for row in rows]
        records = [Outgoing(key.encode(), value, (), PLACERS[by](key)) for key, value in keyed]
        site.broker.send(topic, records)
    warnings = " ".join(site.doctor(f"shards={shards}").texts("warning"))
    assert ("partitioner=murmur2_random" in warnings) == is_named
    assert (f"by CRC32 in {EXAMPLES}," in warnings) == is_named
