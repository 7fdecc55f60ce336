"""A new model is replayed, shadowed, promoted and rolled back, while the input flows."""

import signal
import time

import pytest

from snowstream.service.states import YIELD_TO_PROMOTED_SECONDS
from tests.chaos.fleet import side_by_side
from tests.chaos.load import SLOW_TICK

OTHER_SETTINGS = ["--set", "network.bias=false"]


@pytest.mark.timeout(600)
def test_promotion_and_rollback_under_load(cluster, new_fleet):
    def scenario(case):
        client, shards = case
        fleet = new_fleet(cluster, client, shards=shards)
        owner, old_standby, new = fleet.add(), fleet.add(), fleet.add(model="v2")
        owner.start().wait_for("serving")
        old_standby.start().wait_for("standby")
        with fleet.load.flowing(200, SLOW_TICK):
            fleet.operator.run("replay", "--into", "v2", *OTHER_SETTINGS)
            new.start().wait_for("shadow")

            # The standby sleeps through the promotion, and wakes when nobody serves.
            old_standby.process.send_signal(signal.SIGSTOP)
            fleet.operator.run("promote", "v2")
            new.wait_for("serving", everywhere=True)
            fleet.wait_for_answers()
            new.process.stop()
            answered = fleet.answered()
            old_standby.process.send_signal(signal.SIGCONT)
            time.sleep(YIELD_TO_PROMOTED_SECONDS + 1)
            for node in (owner, old_standby):
                node.wait_for("shadow", everywhere=True)
            assert fleet.answered() == answered

            new.start().wait_for("serving", everywhere=True)
            fleet.operator.run("promote", "main")
            new.wait_for("shadow", everywhere=True)
        fleet.load.send(200)
        audit = fleet.finish({"main": [], "v2": OTHER_SETTINGS})
        assert audit.models == {("main", "v2", "main")}

    side_by_side(scenario, [("kafka-python", 2), ("confluent", 1)])
