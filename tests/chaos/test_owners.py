"""Owners that freeze, lose a commit's reply, die, and come and go."""

import json
import os
import signal
import time
from itertools import islice

import pytest

from tests.chaos.fleet import PATIENCE, Node, patched, side_by_side
from tests.chaos.load import SLOW_TICK, generate_messages
from tests.conftest import KAFKA_CLIENTS
from tests.support.admin import wait_until
from tests.support.commands import Workspace

pytestmark = pytest.mark.timeout(600)


def wait_until_frozen(node):
    wait_until(lambda: os.waitid(os.P_PID, node.process.pid, os.WSTOPPED | os.WNOHANG), PATIENCE)


def freeze_the_owner(cluster, fleet, *patches):
    """It stops with a batch in hand, and commits it once the standby has answered the same."""
    owner, standby = (fleet.add(link, snapshots={"every": "1s"}) for link in cluster.links[:2])
    owner.start(program=patched(",".join([*patches, "freeze_before_commit"]))).wait_for("serving")
    standby.start(program=patched(",".join(["die_in_snapshot", *patches]))).wait_for("standby")
    fleet.load.send(200)
    fleet.wait_for_answers()
    owner.process.send_signal(signal.SIGUSR1)
    with fleet.load.flowing(200, SLOW_TICK):
        wait_until_frozen(owner)
        standby.wait_for("serving")
        fleet.wait_for_answers()
        owner.process.send_signal(signal.SIGCONT)
        wait_until(lambda: "standing by" in owner.process.log.partition("is serving")[2], PATIENCE)
    return owner, standby


def test_a_frozen_owner_a_lost_reply_a_stray_commit_and_a_kill(cluster, new_fleet, client):
    fleet = new_fleet(cluster, client)

    # The owner is frozen past its session: the standby serves, and the woken one follows.
    woken, successor = freeze_the_owner(cluster, fleet)
    assert woken.wait_for("standby").process.metric("broker_errors_total") >= 1
    assert successor.shards_served() == {0}

    with fleet.load.flowing(200, SLOW_TICK):
        # The link is cut between EndTxn and its reply.
        assert successor.link.drop_end_txn_reply().wait(PATIENCE)
        fleet.wait_for_answers()

        # An EndTxn is held up, sent again, and arrives during the next transaction.
        assert successor.link.hold_end_txn().wait(PATIENCE)
        fleet.wait_for_answers()

        # SIGKILL inside a snapshot. The restart loads the one before.
        woken.process.stop()
        wait_until(lambda: list(successor.snapshots.glob("main/*.snapshot")), PATIENCE)
        successor.process.send_signal(signal.SIGUSR1)
        assert successor.process.wait(PATIENCE) == -signal.SIGKILL
        assert list(successor.snapshots.glob("main/.*.unfinished"))
        successor.start().wait_for("serving")
        assert "Falling back" not in successor.process.log
    fleet.finish()


def test_the_checker_fails_without_fencing_or_the_transaction(cluster, new_fleet):
    def sabotage(patch):
        fleet = new_fleet(cluster, "kafka-python")
        freeze_the_owner(cluster, fleet, patch)
        with pytest.raises(AssertionError, match="doubled"):
            fleet.audit().assert_promise_holds()

    side_by_side(sabotage, ["no_fencing", "no_transaction"])


@pytest.mark.slow
def test_a_frozen_owner_on_the_embedded_broker(tmp_path):
    config = {"broker": {"path": str(tmp_path / "broker.db"), "session_timeout": 2}}
    operator = Workspace(tmp_path / "operator", config)
    owner, standby = (Node(tmp_path / name, config) for name in ("owner", "standby"))
    values = (value for _, _, value in generate_messages(0) if "text" in str(value))
    examples = list(islice(values, 200))
    try:
        owner.start(program=patched("freeze_before_commit")).wait_for("serving")
        standby.start().wait_for("standby")
        owner.process.send_signal(signal.SIGUSR1)
        operator.run("send", "-", stdin="\n".join(examples))
        wait_until_frozen(owner)
        standby.wait_for("serving")
        wait_until(lambda: not operator.result("status")["lag"], PATIENCE)
        owner.process.send_signal(signal.SIGCONT)
        entries = operator.result("status")["shards"][0]["journal_end"]
        owner.wait_for("standby").wait_for_entries({0: entries})
        digests = {node.process.stop()["digest"] for node in (owner, standby)}
    finally:
        owner.kill()
        standby.kill()
    answered = [prediction["id"] for prediction in operator.tail()]
    assert answered == [json.loads(example)["id"] for example in examples]
    assert digests == {operator.result("replay", "--into", "again")["digest"]}


def wait_for_fair_shares(fleet, *nodes):
    """Until each shard has one owner and no replica has a surplus, and that has lasted."""

    def is_fair():
        shares = [node.has_started and node.shards_served() for node in nodes]
        owned = sorted(shard for share in shares for shard in share or [])
        return all(shares) and owned == list(range(fleet.shards)) and shares

    def has_lasted():
        before = is_fair()
        time.sleep(1 if before else 0)
        return before and before == is_fair()

    wait_until(has_lasted, PATIENCE)


def test_replicas_come_and_go_during_a_long_catch_up(cluster, new_fleet):
    def scenario(client):
        fleet = new_fleet(cluster, client, partitions=6, shards=3)
        first, second, third = (fleet.add() for _ in range(3))
        fleet.load.send(60_000)
        wait_for_fair_shares(fleet, first.start(program=patched("crawl")))
        wait_for_fair_shares(
            fleet, first, *(n.start(program=patched("crawl")) for n in (second, third))
        )
        first.process.stop()
        wait_for_fair_shares(fleet, second, third)
        second.kill()
        second.replace_disk()
        assert 0 < sum(fleet.answered()) < fleet.load.sent
        for node in (first, second):
            node.start()
        third.process.stop()
        fleet.finish()

    side_by_side(scenario, KAFKA_CLIENTS)
