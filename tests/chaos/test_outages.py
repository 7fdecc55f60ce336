"""A broker that forgets an idle owner, and then goes away."""

import time
from contextlib import closing

import pytest

from tests.chaos.fleet import PATIENCE, side_by_side
from tests.conftest import KAFKA_CLIENTS
from tests.support.admin import KafkaAdmin, wait_until

A_QUIET_WEEK_IN_SECONDS = {
    "transactional.id.expiration.ms": 3000,
    "transaction.remove.expired.transaction.cleanup.interval.ms": 250,
}


def start_two_owners(fleet):
    nodes = [fleet.add().start() for _ in range(2)]
    wait_until(lambda: all(n.has_started and len(n.shards_served()) == 1 for n in nodes), PATIENCE)


def answer_more(fleet):
    fleet.load.send(500)
    audit = fleet.audit()
    for node in fleet.nodes:
        node.wait_for_entries(audit.entries)
    return audit


def wait_out_the_outage(fleet, predictions):
    stays, leaves = (node.process for node in fleet.nodes)
    began, cpu_before = time.monotonic(), cpu_seconds(stays)
    errors_before = stays.metric("broker_errors_total")

    # SIGTERM while the broker is down: it leaves, with a snapshot of all that it had committed.
    leaves.terminate()
    leaves.wait(30)
    result = leaves.finish()
    assert result["examples"] == predictions
    saved = fleet.operator.result("inspect", fleet.nodes[1].snapshots / "main")
    assert (saved["digest"], saved["examples"]) == (result["digest"], predictions)

    # The other waits: alive, not ready, and on little CPU.
    wait_until(lambda: stays.metric("broker_errors_total") > errors_before, PATIENCE)
    assert (stays.get("/readyz")[0], stays.get("/healthz")[0]) == (503, 200)
    assert cpu_seconds(stays) - cpu_before < 0.25 * (time.monotonic() - began)


def cpu_seconds(process):
    lines = process.get("/metrics")[1].splitlines()
    return float(next(line for line in lines if line.startswith("process_cpu")).split()[1])


def resume(fleet):
    stays = fleet.nodes[0]
    fleet.load.send(500)
    wait_until(lambda: stays.shards_served() == {0, 1}, PATIENCE)
    wait_until(lambda: stays.process.get("/readyz")[0] == 200, PATIENCE)
    fleet.finish()


@pytest.mark.timeout(600)
def test_an_expired_id_a_stop_with_the_broker_down_and_its_restart(new_cluster, new_fleet):
    with new_cluster(A_QUIET_WEEK_IN_SECONDS) as cluster:
        fleets = [new_fleet(cluster, client, shards=2) for client in KAFKA_CLIENTS]
        side_by_side(start_two_owners, fleets)

        # The transactional ids expire, and the owners recover by themselves.
        with closing(KafkaAdmin(cluster.servers)) as admin:
            wait_until(lambda: not any(admin.client.list_transactions().values()), PATIENCE)
        audits = dict(zip(fleets, side_by_side(answer_more, fleets), strict=True))

        cluster.stop()
        side_by_side(lambda fleet: wait_out_the_outage(fleet, audits[fleet].predictions), fleets)
        cluster.start()
        side_by_side(resume, fleets)
