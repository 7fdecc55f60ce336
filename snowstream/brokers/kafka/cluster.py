"""Calls on a client, each under a deadline, and their failures in the user's terms."""

import logging
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from typing import Generic, TypeVar

from snowstream.brokers.interface import BrokerError
from snowstream.brokers.kafka.background import POLL_INTERVAL, in_background, is_done_within
from snowstream.brokers.kafka.client import Client, Closable, deadline_for
from snowstream.brokers.kafka.failures import Code, Fault, explain
from snowstream.brokers.kafka.health import Health
from snowstream.brokers.kafka.security import Credentials
from snowstream.brokers.settings import BrokerSettings
from snowstream.errors import SnowstreamError

log = logging.getLogger(__name__)

T = TypeVar("T")
C = TypeVar("C", bound=Closable)


class Handle(Generic[C]):
    """One instance of a client, which opens and closes in the background since either can hang."""

    def __init__(self, cluster: "Cluster", open_with: Callable[[Health], C]) -> None:
        self._cluster = cluster
        self.health = health = Health()
        self.opened = in_background(lambda: open_with(health))
        self._closed: Future[None] | None = None
        self._lock = threading.RLock()  # Several threads, and a finalizer, may close it at once.

    @property
    def is_closed(self) -> bool:
        return self.health.is_closed

    def close(self) -> Future[None]:
        with self._lock:
            if self._closed is None:
                self.health.is_closed = True
                self._closed = in_background(self._close_once_open)
            return self._closed

    def _close_once_open(self) -> None:
        if self.opened.exception() is None:
            self._cluster.close_instance(self.opened.result())


class Cluster:
    """A Kafka cluster's settings, credentials and client library, shared by all that use it."""

    def __init__(self, settings: BrokerSettings, credentials: Credentials, client: Client) -> None:
        self.settings = settings
        self.credentials = credentials
        self.client = client
        self.broker_count = 0
        """As the first request found it."""

    @property
    def has_logged_in(self) -> bool:
        return self.broker_count > 0

    def call(self, handle: Handle[C], action: str, work: Callable[[C], T]) -> T:
        """Run `work` on another thread while it makes progress. Any failure closes the handle."""
        try:
            self._wait(handle.opened, handle.health, action, since := time.monotonic())
            client = handle.opened.result()
            return self._wait(in_background(lambda: work(client)), handle.health, action, since)
        except BaseException:
            handle.close()
            raise

    def close_instance(self, instance: Closable) -> None:
        """Closing races with the instance's own threads, so an odd exception proves no bug."""
        try:
            instance.close()
        except Exception as error:
            if (fault := self.client.fault_of(error)).code == Code.BUG:
                text = self.credentials.scrub(fault.text)
                log.warning("Cannot close a client:\n%s", text, extra={"repeats_as": "close"})

    def failure(self, cause: Fault | BaseException, action: str) -> Exception:
        """The exception to raise. Do not chain the client's own: its text is not scrubbed."""
        if isinstance(cause, SnowstreamError):
            return cause
        code, text = cause if isinstance(cause, Fault) else self.client.fault_of(cause)
        fault = Fault(code, self.credentials.scrub(text))
        if code == Code.SASL_AUTHENTICATION_FAILED and self.has_logged_in:
            # The settings are right, so it is the identity provider or the broker that is unwell.
            fault = Fault(Code.OTHER, f"the login that worked before has failed ({fault.text})")
        if code == Code.BAD_OPTION:
            return explain(fault, f"The client {self.settings.client} refuses its settings")
        return explain(fault, f"Cannot {action} on {self.settings.location}")

    def _wait(self, future: Future[T], health: Health, action: str, since: float) -> T:
        while not is_done_within(future, POLL_INTERVAL):
            if health.fatal:
                raise self.failure(health.fatal, action)
            waited = min(health.seconds_without_progress, time.monotonic() - since)
            if waited > deadline_for(self.broker_count):
                raise self.no_answer(health, action)
        error = future.exception()
        if error is None:
            if health.fatal and health.has_bug:
                raise self.failure(health.fatal, action)
            return future.result()
        fault = self.client.fault_of(error)
        if fault.code == Code.BUG:
            if health.is_closed:  # By another thread, in the middle of this call.
                raise self.failure(Fault(Code.OTHER, "the connection has been closed"), action)
            health.record_fault(fault)
        if health.last_fault and not health.fatal and fault.code == Code.OTHER:
            raise self.no_answer(health, action)
        raise self.failure(health.fatal or error, action)

    def no_answer(self, health: Health, action: str) -> BrokerError:
        fault = health.last_fault
        cause = f" ({self.credentials.scrub(fault.text)})" if fault else ""
        return BrokerError(
            f"Cannot {action} on {self.settings.location}: it does not answer{cause}. Check that "
            "it runs, and that broker.servers and the addresses that it advertises can be reached."
        )
