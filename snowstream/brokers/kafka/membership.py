"""A place in a consumer group, kept by a thread of its own however long a batch takes."""

import threading
import time
from concurrent.futures import Future
from contextlib import closing

from snowstream.brokers.interface import Refused
from snowstream.brokers.kafka.background import POLL_INTERVAL, in_background, is_done_within
from snowstream.brokers.kafka.client import Assignment
from snowstream.brokers.kafka.cluster import Cluster
from snowstream.brokers.kafka.health import Health

NO_ASSIGNMENT = Assignment(frozenset(), 0)

REJOIN_BACKOFF = 0.5

# How long leaving waits for the broker to hear of it.
LEAVE_TIMEOUT = 1.0


class KafkaMembership:
    """A `Membership` on Kafka. Its thread polls a member, and replaces one that fails."""

    def __init__(self, cluster: Cluster, group: str, topic: str) -> None:
        self._cluster, self._group, self._topic = cluster, group, topic
        self._assignment = NO_ASSIGNMENT
        self._refusal: Refused | None = None
        self._is_leaving = threading.Event()
        self._has_left = in_background(self._run)

    def assigned(self) -> frozenset[int]:
        if self._refusal:
            raise self._refusal
        held, until = self._assignment
        return held if time.monotonic() < until and not self._is_leaving.is_set() else frozenset()

    def leave(self) -> None:
        is_done_within(self.release(), LEAVE_TIMEOUT)

    def release(self) -> Future[None]:
        self._is_leaving.set()
        return self._has_left

    def _run(self) -> None:
        while not self._is_leaving.is_set():
            health = Health()
            try:
                self._run_member(health)
            except Exception as error:
                health.record_fault(self._cluster.client.fault_of(error))
            if health.refusal:
                action = f"join the group {self._group} for {self._topic}"
                self._refusal = Refused(str(self._cluster.failure(health.refusal, action)))
                return
            self._is_leaving.wait(REJOIN_BACKOFF)

    def _run_member(self, health: Health) -> None:
        with closing(self._cluster.client.member(health, self._group, self._topic)) as member:
            try:
                polled_at = time.monotonic()
                while not health.refusal and not self._is_leaving.wait(POLL_INTERVAL):
                    assignment = member.poll()
                    # After a freeze, the client may not know yet that its session is over.
                    if time.monotonic() - polled_at > self._cluster.settings.session_timeout:
                        return
                    self._assignment, polled_at = assignment, time.monotonic()
            finally:
                self._assignment = NO_ASSIGNMENT
