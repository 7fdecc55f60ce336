"""To run other faults: SNOWSTREAM_TEST_SEED=17 pytest tests/chaos/test_storm.py"""

import os

import pytest

from tests.chaos.load import TARGETS
from tests.chaos.storm import FAULTS, Storm

SEED = int(os.environ.get("SNOWSTREAM_TEST_SEED", 0))


@pytest.mark.timeout(600)
@pytest.mark.parametrize(
    ("client", "shards", "targets"),
    [("kafka-python", 1, {}), ("confluent", 3, TARGETS)],
    ids=["one class", "three targets"],
)
def test_the_promise_holds_through_every_kind_of_fault(
    new_cluster, new_fleet, client, shards, targets
):
    with new_cluster() as cluster:
        fleet = new_fleet(cluster, client, partitions=6, shards=shards, targets=targets)
        storm = Storm(cluster, fleet, SEED + shards)
        audit = storm.run(faults=len(FAULTS), messages=6000)
    assert set(storm.faults) == set(FAULTS)
    assert audit.messages == fleet.load.sent
    assert audit.rejects
