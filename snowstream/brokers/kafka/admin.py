"""Questions about topics and offsets, asked again until they are answered or time is up."""

import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from typing import TypeVar

from snowstream.brokers.interface import BrokerError
from snowstream.brokers.kafka.client import Admin
from snowstream.brokers.kafka.cluster import WAIT_TURN, Cluster, Handle
from snowstream.brokers.kafka.diagnosis import diagnose
from snowstream.brokers.kafka.failures import REMEDIES, Code
from snowstream.brokers.kafka.watch import in_background, is_done_within

T = TypeVar("T")

RETRY_PAUSE = 0.05

# How long a broker may take to hear of a new topic.
PROPAGATION_TIME = 1.0

# Not every failed connection is reported, so after this long the cause is looked for anyway.
USUAL_CONNECTING_TIME = 1.0


class KafkaAdmin:
    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        self._handle = Handle(cluster.client.admin)
        self._turn = threading.Lock()
        self._is_released = False
        try:
            self._connect()
        except BaseException:
            self.release()
            raise

    def ask(
        self, doing: str, question: Callable[[Admin], T], propagation_time: float = PROPAGATION_TIME
    ) -> T:
        with self._turn:
            if self._is_released:
                raise BrokerError(f"Cannot {doing}: the connection has been closed.")
            if self._handle.is_closed:
                self._handle = Handle(self._cluster.client.admin)
            handle = self._handle
        missing_at = time.monotonic() + propagation_time
        answer = self._cluster.call(
            handle, doing, lambda admin: self._insist(handle, lambda: question(admin), missing_at)
        )
        if isinstance(answer, Exception):
            raise self._cluster.failure(answer, doing)
        return answer

    def release(self) -> Future[None]:
        self._is_released = True
        return self._handle.close()

    def _connect(self) -> None:
        """Clients retry a wrong address, protocol or certificate for ever, and say little."""
        watch = self._handle.watch
        ping = in_background(lambda: self.ask("log in", lambda admin: admin.ping()))
        suspect_at = time.monotonic() + USUAL_CONNECTING_TIME
        while not (ping.done() or watch.trouble or time.monotonic() > suspect_at):
            is_done_within(ping, WAIT_TURN)
        if not ping.done() or ping.exception():
            diagnose(self._cluster.settings, self._cluster.credentials)
        ping.result()

    def _insist(
        self, handle: Handle[Admin], question: Callable[[], T], missing_at: float
    ) -> T | Exception:
        """A definite no is returned, not raised, since the client is sound and can be kept."""
        while not handle.is_closed:
            try:
                answer = question()
            except Exception as error:
                fault = self._cluster.client.fault_of(error)
                is_missing = fault.code == Code.UNKNOWN_TOPIC_OR_PARTITION
                if fault.code in REMEDIES or (is_missing and time.monotonic() > missing_at):
                    return error
                handle.watch.trouble = handle.watch.trouble or fault
                time.sleep(RETRY_PAUSE)
            else:
                handle.watch.trouble = None
                return answer
        return BrokerError(f"The connection to {self._cluster.settings.location} was given up.")
