"""Admin requests about topics and offsets, with retries and hedging.

Both clients send a request to some broker and then wait for it, even if it is frozen or has left
the cluster, and keep a coordinator that has moved. So a request that is slow is also made on a new
client, which starts from fresh metadata. The first answer counts. Every request is idempotent.
"""

import threading
import time
from collections import Counter
from collections.abc import Callable, Collection
from concurrent import futures
from concurrent.futures import Future
from functools import partial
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

# Seconds without an answer after which a request is made on one more client.
HEDGE_INTERVAL = 1.0

# Clients at work on one request: the first, which a cluster that is only slow will answer, and
# the latest.
MAX_ATTEMPTS = 3


class KafkaAdmin:
    """The admin client that all threads share. One that fails, or is slower, is replaced."""

    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        self._current = Handle(cluster, cluster.client.admin)
        self._users: Counter[Handle[Admin]] = Counter()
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
        missing_at, is_over = time.monotonic() + propagation_time, threading.Event()
        attempts: dict[Future[T | Exception], Handle[Admin]] = {}
        done: set[Future[T | Exception]] = set()
        try:
            while not done:
                if len(attempts) == MAX_ATTEMPTS:
                    self._give_back(attempts.pop(list(attempts)[1]))
                handle = self._borrow(action, other_than=attempts.values())
                retry = partial(self._retry, handle, operation, missing_at, is_over)
                attempts[in_background(partial(self._cluster.call, handle, action, retry))] = handle
                patience = None if self._cluster.broker_count == 1 else HEDGE_INTERVAL
                done = futures.wait(attempts, patience, futures.FIRST_COMPLETED).done
            answer = (first := done.pop()).result()
            if len(attempts) > 1:
                with self._lock:
                    self._make_current(attempts[first])
        finally:
            is_over.set()
            for handle in attempts.values():
                self._give_back(handle)
        if isinstance(answer, Exception):
            raise self._cluster.failure(answer, action)
        return answer

    def release(self) -> list[Future[None]]:
        with self._lock:
            self._is_released = True
            return [handle.close() for handle in {self._current, *self._users}]

    def _connect(self) -> None:
        """Clients retry a wrong address, protocol or certificate for ever, and say little."""
        health = self._current.health
        ping = in_background(lambda: self.request("log in", lambda admin: admin.broker_count()))
        diagnose_at = time.monotonic() + USUAL_CONNECTING_TIME
        while not (ping.done() or health.last_fault or time.monotonic() > diagnose_at):
            is_done_within(ping, POLL_INTERVAL)
        if not ping.done() or isinstance(ping.exception(), SnowstreamError):
            diagnose(self._cluster.settings, self._cluster.credentials)
        self._cluster.broker_count = ping.result()

    def _borrow(self, action: str, other_than: Collection[Handle[Admin]]) -> Handle[Admin]:
        with self._lock:
            if self._is_released:
                raise BrokerError(f"Cannot {action}: the connection has been closed.")
            health = self._current.health
            was_refused = health.fatal and not health.has_bug
            if health.is_closed or was_refused or self._current in other_than:
                self._make_current(Handle(self._cluster, self._cluster.client.admin))
            self._users[self._current] += 1
            return self._current

    def _give_back(self, handle: Handle[Admin]) -> None:
        with self._lock:
            self._users -= Counter([handle])
            self._close_if_unused(handle)

    def _make_current(self, handle: Handle[Admin]) -> None:
        previous, self._current = self._current, handle
        self._close_if_unused(previous)

    def _close_if_unused(self, handle: Handle[Admin]) -> None:
        if handle is not self._current and handle not in self._users:
            handle.close()

    def _retry(
        self,
        handle: Handle[Admin],
        operation: Callable[[Admin], T],
        missing_at: float,
        is_over: threading.Event,
        admin: Admin,
    ) -> T | Exception:
        """A final error is returned, not raised, so that the handle stays open: it is sound."""
        while not (handle.is_closed or is_over.is_set()):
            try:
                answer = operation(admin)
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
