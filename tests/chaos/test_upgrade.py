"""benchmarks.chaos.upgrade does the same from a real release."""

import pytest

from tests.chaos.fleet import patched, side_by_side
from tests.chaos.upgrade import rolling_upgrade
from tests.support.commands import COMMAND


@pytest.mark.timeout(600)
def test_a_rolling_upgrade_to_a_higher_fold_version(cluster, new_fleet):
    def scenario(case):
        fleet, is_killed = case
        return rolling_upgrade(fleet, COMMAND, patched("next_release"), kill_half_way=is_killed)

    whole, killed = new_fleet(cluster, "confluent", shards=2), new_fleet(cluster, "kafka-python")
    for result in side_by_side(scenario, [(whole, False), (killed, True)]):
        assert result["late labels joined"] > 1000
