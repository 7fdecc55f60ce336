"""Seeded faults against three replicas under load.

The seed fixes the faults, their order and their lengths. Where each one meets a replica's loop is
up to the machine, so a failure's logs are kept in each node's folder.
"""

import random
import signal
import time
from collections import Counter
from contextlib import suppress

from tests.chaos.fleet import PATIENCE, SESSION_TIMEOUT
from tests.support.admin import wait_until

REPLICA_FAULTS = (
    *("sigkill", "sigterm", "freeze", "wipe_disk"),
    *("cut_link", "drop_end_txn_reply", "hold_end_txn"),
)
FAULTS = (*REPLICA_FAULTS, "restart_broker", "kill_broker")

# The other faults come while the replicas still recover from the one before.
SHARE_AFTER_RECOVERY = 0.7
SHARE_AIMED_AT_AN_OWNER = 0.8

RATE_BETWEEN_SURGES = 100

SNAPSHOTS = {"every": "3s", "publish_every": "15s"}


class Storm:
    def __init__(self, cluster, fleet, seed):
        self._cluster, self._fleet, self._chance = cluster, fleet, random.Random(seed)
        self._nodes = [fleet.add(link, snapshots=SNAPSHOTS) for link in cluster.links]
        self.faults, self.is_called_off = Counter(), False

    def run(self, *, faults, messages, mix=FAULTS, report=lambda fault: None):
        """Faults come in rounds that each shuffle the `mix`, and each in a surge of messages."""
        self._start()
        load, coming = self._fleet.load, []
        with load.flowing(RATE_BETWEEN_SURGES):
            for number in range(1, faults + 1):
                coming = coming or self._chance.sample(mix, len(mix))
                if after_recovery := self._chance.random() < SHARE_AFTER_RECOVERY:
                    self._fleet.wait_for_answers(self._supervise)
                load.surge_to(messages * number // faults)
                time.sleep(self._chance.random())
                self._supervise()
                self._inflict(fault := coming.pop(), after_recovery=after_recovery)
                self.faults[fault] += 1
                report(fault)
                if self.is_called_off:
                    break
        self._fleet.wait_for_answers(self._supervise)
        self._wait_until_all_run()
        return self._fleet.finish()

    def _start(self):
        for node in self._nodes:
            node.start()
        self._wait_until_all_run()

    def _inflict(self, fault, *, after_recovery):
        getattr(self, f"_{fault}")()

    def _wait_until_all_run(self):
        nodes = self._nodes
        wait_until(lambda: self._supervise() or all(node.has_started for node in nodes), PATIENCE)

    def _supervise(self):
        """A replica may end by itself only if it finds no broker at its start."""
        for node in self._nodes:
            if node.process.poll() is not None:
                assert _found_no_broker(node), f"{node.path} ended:\n{node.process.log}"
                node.kill()
                node.start()

    def _owners(self):
        owners = []
        for node in self._nodes:
            with suppress(OSError):
                owners += [node] * (node.has_started and len(node.shards_served()))
        return owners

    def _victim(self):
        aims, pick = self._chance.random() < SHARE_AIMED_AT_AN_OWNER, self._chance.random()
        candidates = (aims and self._owners()) or self._nodes
        return candidates[int(pick * len(candidates))]

    def _sigkill(self):
        node = self._victim()
        node.kill()
        node.start()

    def _wipe_disk(self):
        node = self._victim()
        node.kill()
        node.replace_disk()
        node.start()

    def _sigterm(self):
        node = self._victim()
        was_running = node.has_started
        node.process.terminate()
        status = node.process.wait(PATIENCE)
        assert status == 0 or not was_running, node.process.log
        assert "Traceback" not in node.process.log, node.process.log
        node.kill()
        node.start()

    def _freeze(self):
        process = self._victim().process
        process.send_signal(signal.SIGSTOP)
        time.sleep(SESSION_TIMEOUT + self._chance.uniform(1, 2))
        process.send_signal(signal.SIGCONT)

    def _cut_link(self):
        link = self._victim().link
        self._chance.choice((link.cut, link.stall))()
        time.sleep(SESSION_TIMEOUT * self._chance.uniform(0.1, 2))
        link.restore()

    def _drop_end_txn_reply(self):
        self._spring([link.drop_end_txn_reply() for link in self._cluster.links])

    def _hold_end_txn(self):
        self._spring([link.hold_end_txn() for link in self._cluster.links])

    def _spring(self, traps):
        """Those on the other links stay, for their replicas' next commits."""
        wait_until(lambda: self._supervise() or any(trap.is_set() for trap in traps), PATIENCE)

    def _restart_broker(self):
        self._cluster.restart()

    def _kill_broker(self):
        self._cluster.kill()
        self._cluster.start()


def _found_no_broker(node):
    is_expected = node.process.returncode == 1 and "Traceback" not in node.process.log
    return is_expected and not node.has_started
