"""The storm on three brokers, where output goes on without the broker that is hit."""

import time
from collections import defaultdict

from tests.chaos.pauses import PauseMeter
from tests.chaos.storm import Storm

BROKER_FAULTS = (
    *("move_leaders", "restart_broker", "rolling_restart"),
    *("kill_broker", "freeze_broker"),
)


class ClusterStorm(Storm):
    """`pauses` has, by kind, those of the brokers' faults that came with all replicas ready."""

    def __init__(self, cluster, fleet, seed):
        super().__init__(cluster, fleet, seed)
        self.pauses, self._meter = defaultdict(list), PauseMeter(fleet)

    def _start(self):
        super()._start()
        self._fleet.enter_context(self._meter)

    def _inflict(self, fault, *, after_recovery):
        is_timed = after_recovery and fault in BROKER_FAULTS
        if is_timed:
            for node in self._nodes:
                node.wait_until_ready()
            self._meter.wait_for_output()
        began = time.monotonic()
        super()._inflict(fault, after_recovery=after_recovery)
        if is_timed:
            self.pauses[fault].append(self._meter.longest_since(began))

    def _move_leaders(self):
        self._cluster.move_leaders()

    def _restart_broker(self):
        self._chance.choice(self._cluster.brokers).restart()
        self._cluster.elect_preferred_leaders()

    def _rolling_restart(self):
        for broker in self._chance.sample(self._cluster.brokers, 3):
            broker.restart()
            self._cluster.wait_until_in_sync()
        self._cluster.elect_preferred_leaders()

    def _kill_broker(self):
        (broker := self._chance.choice(self._cluster.brokers)).kill()
        self._wait_for_output_without(broker)
        broker.start()
        self._cluster.elect_preferred_leaders()

    def _freeze_broker(self):
        with (broker := self._chance.choice(self._cluster.brokers)).frozen():
            self._wait_for_output_without(broker)
        self._cluster.elect_preferred_leaders()

    def _wait_for_output_without(self, broker):
        self._cluster.wait_for_failover(broker)
        self._meter.wait_for_output(self._supervise)
