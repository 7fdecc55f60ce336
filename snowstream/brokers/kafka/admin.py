"""Admin requests about topics and offsets, with retries."""

import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from typing import TypeVar

from snowstream.brokers.interface import BrokerError
from snowstream.brokers.kafka.background import POLL_INTERVAL, in_background, is_done_within
from snowstream.brokers.kafka.client import Admin
from snowstream.brokers.kafka.cluster import Cluster, Handle
from snowstream.brokers.kafka.diagnosis import diagnose
from snowstream.brokers.kafka.failures import REMEDIES, Code
from snowstream.errors import SnowstreamError

T = TypeVar("T")

RETRY_BACKOFF = 0.05

# How long a broker may take to hear of a new topic.
PROPAGATION_TIME = 1.0

# Not every failed connection is reported, so after this long the cause is looked for anyway.
USUAL_CONNECTING_TIME = 1.0


class KafkaAdmin:
    """The admin client that all threads share. It is replaced after a request has timed out."""

    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        self._handle = Handle(cluster, cluster.client.admin)
        self._lock = threading.Lock()
        self._is_released = False
        try:
            self._connect()
        except BaseException:
            self.release()
            raise

    def request(
        self,
        action: str,
        operation: Callable[[Admin], T],
        propagation_time: float = PROPAGATION_TIME,
    ) -> T:
        with self._lock:
            if self._is_released:
                raise BrokerError(f"Cannot {action}: the connection has been closed.")
            if self._handle.is_closed:
                self._handle = Handle(self._cluster, self._cluster.client.admin)
            handle = self._handle
        missing_at = time.monotonic() + propagation_time
        answer = self._cluster.call(
            handle, action, lambda admin: self._retry(handle, lambda: operation(admin), missing_at)
        )
        if isinstance(answer, Exception):
            raise self._cluster.failure(answer, action)
        return answer

    def release(self) -> Future[None]:
        self._is_released = True
        return self._handle.close()

    def _connect(self) -> None:
        """Clients retry a wrong address, protocol or certificate for ever, and say little."""
        health = self._handle.health
        ping = in_background(lambda: self.request("log in", lambda admin: admin.ping()))
        diagnose_at = time.monotonic() + USUAL_CONNECTING_TIME
        while not (ping.done() or health.last_fault or time.monotonic() > diagnose_at):
            is_done_within(ping, POLL_INTERVAL)
        if not ping.done() or isinstance(ping.exception(), SnowstreamError):
            diagnose(self._cluster.settings, self._cluster.credentials)
        ping.result()

    def _retry(
        self, handle: Handle[Admin], operation: Callable[[], T], missing_at: float
    ) -> T | Exception:
        """A final error is returned, not raised, so that the handle stays open: it is sound."""
        while not handle.is_closed:
            try:
                answer = operation()
            except Exception as error:
                fault = self._cluster.client.fault_of(error)
                if fault.code == Code.BUG:
                    raise
                is_missing = fault.code == Code.UNKNOWN_TOPIC_OR_PARTITION
                if fault.code in REMEDIES or (is_missing and time.monotonic() > missing_at):
                    return error
                handle.health.last_fault = handle.health.last_fault or fault
                time.sleep(RETRY_BACKOFF)
            else:
                handle.health.last_fault = None
                return answer
        return BrokerError(f"The connection to {self._cluster.settings.location} was given up.")
