"""A short run on three brokers. benchmarks/chaos/cluster.py is the long one."""

from contextlib import ExitStack, closing

import pytest

from snowstream.brokers import BrokerSettings, connect
from snowstream.brokers.interface import Replication
from tests.chaos.fleet import side_by_side
from tests.chaos.load import SLOW_TICK
from tests.chaos.three_brokers import ThreeBrokers
from tests.support.kafka import unique_name

SETTINGS = {
    "broker.heartbeat.interval.ms": 500,
    "broker.session.timeout.ms": 3000,
    # Defaults that snowstream's own topics must not take.
    "default.replication.factor": 2,
    "log.cleanup.policy": "compact",
}


@pytest.fixture(scope="module")
def three(new_kafka, tmp_path_factory):
    with ThreeBrokers(tmp_path_factory.mktemp("kafka"), SETTINGS) as cluster:
        yield cluster


def test_topics_get_three_copies_and_are_not_compacted(three, client):
    with closing(connect(BrokerSettings(servers=three.servers, client=client))) as broker:
        broker.create_topic(name := unique_name(), 1)
        assert broker.replication(name) == Replication(3, in_sync=3, min_in_sync=2, brokers=3)
        assert not broker.policy(name).compacted


def test_output_goes_on_past_a_restart_and_a_frozen_broker(three, new_fleet):
    fleets = [
        new_fleet(three, "kafka-python", partitions=3),
        new_fleet(three, "confluent", partitions=3, shards=3),
    ]
    nodes = [fleet.add().start() for fleet in fleets]

    with ExitStack() as flows:
        for node in nodes:
            node.wait_for("serving", everywhere=True)
        for fleet in fleets:
            flows.enter_context(fleet.load.flowing(50, SLOW_TICK))
        three.brokers[0].restart()
        three.elect_preferred_leaders()
        with three.brokers[1].frozen():
            three.wait_for_failover(three.brokers[1])
            side_by_side(lambda fleet: fleet.wait_for_answers(), fleets)
    side_by_side(lambda fleet: fleet.finish(), fleets)
