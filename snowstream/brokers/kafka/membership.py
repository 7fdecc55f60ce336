"""A place in a consumer group, kept by a thread of its own however long a batch takes."""

import logging
import threading
import time
from concurrent.futures import Future

from snowstream.brokers.interface import BrokerError
from snowstream.brokers.kafka.background import POLL_INTERVAL, in_background, is_done_within
from snowstream.brokers.kafka.client import Assignment
from snowstream.brokers.kafka.cluster import Cluster
from snowstream.brokers.kafka.failures import Code, Fault
from snowstream.brokers.kafka.health import Health

log = logging.getLogger(__name__)

NO_ASSIGNMENT = Assignment(frozenset(), 0)

REJOIN_BACKOFF = 0.5

# How long leaving waits for the broker to hear of it.
LEAVE_TIMEOUT = 1.0


class KafkaMembership:
    """A `Membership` on Kafka. Its thread polls a member, and replaces one that fails."""

    def __init__(self, cluster: Cluster, group: str, topic: str) -> None:
        self._cluster, self._group, self._topic = cluster, group, topic
        self._assignment = NO_ASSIGNMENT
        self._action = f"join the group {group} for {topic}"
        self._warned_at = float("-inf")
        self._is_leaving = threading.Event()
        self._has_left = in_background(self._run)

    def assigned(self) -> frozenset[int]:
        if self._has_left.done():
            self._has_left.result()  # Raises the refusal or the bug that has ended the thread.
        partitions, valid_until = self._assignment
        is_valid = time.monotonic() < valid_until and not self._is_leaving.is_set()
        return partitions if is_valid else frozenset()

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
            except Exception as error:  # It could not be opened.
                health.record_fault(self._cluster.client.fault_of(error))
            if health.fatal:
                failure = self._cluster.failure(health.fatal, self._action)
                if not isinstance(failure, BrokerError):
                    raise failure
            if not self._is_leaving.is_set():
                self._warn(health)
            self._is_leaving.wait(REJOIN_BACKOFF)

    def _run_member(self, health: Health) -> None:
        member = self._cluster.client.member(health, self._group, self._topic)
        try:
            polled_at = time.monotonic()
            while not health.fatal and not self._is_leaving.wait(POLL_INTERVAL):
                assignment = member.poll()
                # After a freeze, the client may not know yet that its session is over.
                if time.monotonic() - polled_at > self._cluster.settings.session_timeout:
                    health.record_fault(Fault(Code.OTHER, "this process was paused for a session"))
                    return
                self._assignment, polled_at = assignment, time.monotonic()
                if polled_at > assignment.valid_until:
                    self._warn(health)
        except Exception as error:
            health.record_fault(self._cluster.client.fault_of(error))
        finally:
            self._assignment, health.is_closed = NO_ASSIGNMENT, True
            self._cluster.close_instance(member)

    def _warn(self, health: Health) -> None:
        if time.monotonic() - self._warned_at > self._cluster.settings.session_timeout:
            self._warned_at = time.monotonic()
            fault = health.last_fault or Fault(Code.OTHER, "its coordinator does not answer")
            failure = self._cluster.failure(fault, self._action)
            log.warning("%s Trying again.", failure, extra={"repeats_as": "join"})
