"""What Kafka itself does to topics: transactions that abort or stay open, and compaction."""

import json
from contextlib import closing
from functools import partial

import pytest

from snowstream.brokers.interface import Partition
from tests.chaos import checker
from tests.chaos.fleet import PATIENCE, side_by_side
from tests.chaos.load import Load
from tests.conftest import KAFKA_CLIENTS
from tests.service.rig import tickets
from tests.support.admin import KafkaAdmin, wait_until
from tests.support.corruption import claim_gzip, corrupt_batch

pytestmark = pytest.mark.timeout(600)

EAGER_COMPACTION = {
    "cleanup.policy": "compact",
    "segment.ms": "50",
    "min.cleanable.dirty.ratio": "0.0",
}


def test_input_in_aborted_and_open_transactions(cluster, new_fleet):
    def scenario(client):
        fleet = new_fleet(cluster, client)
        options = {"transactional.id": f"{fleet.name}-load", "transaction.timeout.ms": 600_000}
        load = Load(cluster.servers, fleet.name, **options)
        producer = load.producer
        producer.init_transactions()
        for end in (producer.commit_transaction, producer.abort_transaction) * 2:
            producer.begin_transaction()
            load.send(100)
            end()
        producer.begin_transaction()
        load.send(100)

        # Past an aborted one and up to the open one, `--until-idle` ends, with no lag.
        node = fleet.add().start("--until-idle")
        result, audit = node.process.finish(), fleet.audit()
        audit.assert_promise_holds()
        assert (audit.messages, result["learned"]) == (200, audit.labels_sent)
        assert fleet.operator.result("status")["lag"] == 0

        # A running owner takes the open one once it commits, and passes a last aborted one.
        node.start().wait_for("serving")
        producer.commit_transaction()
        producer.begin_transaction()
        load.send(100)
        producer.abort_transaction()
        fleet.wait_for_answers()
        wait_until(lambda: node.process.metric("lag_records") == 0, PATIENCE)
        assert fleet.finish().messages == 300

    side_by_side(scenario, KAFKA_CLIENTS)


def offsets_left(fleet, kind):
    with closing(checker.bare_consumer(fleet.servers, "checker")) as consumer:
        return {record.offset() for record in checker.read(consumer, f"{fleet.name}-{kind}")}


def test_compaction_of_the_models_and_of_the_input(cluster, new_fleet):
    def scenario(client):
        fleet = new_fleet(cluster, client, partitions=1)
        node = fleet.add(snapshots={"publish_every": "1s"}).start().wait_for("serving")
        with closing(KafkaAdmin(cluster.servers)) as admin:
            for kind in ("models", "control", "examples"):
                admin.alter_topic(f"{fleet.name}-{kind}", EAGER_COMPACTION)

        def has_lost_a_record(kind, seen):
            Load(fleet.servers, fleet.name).send(50)  # The same keys each time.
            seen |= (left := offsets_left(fleet, kind))
            return min(left, default=0) > 0 or seen != left

        for kind in ("examples", "models", "control"):
            wait_until(partial(has_lost_a_record, kind, set()), PATIENCE)
        fleet.wait_for_answers()
        digest = node.process.stop()["digest"]

        # A replica with an empty disk restores itself from what compaction has left.
        node.replace_disk()
        assert node.start("--until-idle").process.finish()["digest"] == digest

        # A replay needs the input: it stops, names the range and the way out, and that works.
        complaint = fleet.operator.run("replay", "--into", "v2", status=1).stderr
        assert f"{fleet.name}-examples/0 offsets 0 to " in complaint
        assert "compaction took" in complaint
        assert "--allow-gaps" in complaint
        assert fleet.operator.result("replay", "--into", "v2", "--allow-gaps")["learned"] > 0

    side_by_side(scenario, KAFKA_CLIENTS)


@pytest.mark.parametrize("client", KAFKA_CLIENTS)
def test_a_corrupt_batch_stops_the_service_until_it_is_skipped(cluster, new_fleet, client):
    fleet = new_fleet(cluster, client, partitions=1, metrics={"port": None})
    operator, examples = fleet.operator, Partition(f"{fleet.name}-examples", 0)
    for part in range(3):
        operator.run(
            "send", "-", stdin="".join(f"{json.dumps(t)}\n" for t in tickets(20, 20 * part))
        )
    lost = corrupt_batch(cluster, examples, 30, damage=claim_gzip)
    offsets = f"{examples}/{lost[0]}-{lost[-1]}"
    assert f"--skip {offsets}" in operator.run("run", "--until-idle", status=1).stderr
    assert len(operator.tail()) == lost[0]
    result = operator.result("run", "--until-idle", "--skip", offsets)
    assert result["examples"] == len(operator.tail()) == 60 - len(lost)
    assert operator.result("replay", "--into", "again")["digest"] == result["digest"]
