"""Calls on a client, each under a deadline, and their failures in the user's terms."""

import time
from collections.abc import Callable
from concurrent.futures import Future
from typing import Generic, TypeVar

from snowstream.brokers.interface import DEADLINE, BrokerError
from snowstream.brokers.kafka.background import POLL_INTERVAL, in_background, is_done_within
from snowstream.brokers.kafka.client import Client, Closable
from snowstream.brokers.kafka.failures import Code, Fault, explain
from snowstream.brokers.kafka.health import Health
from snowstream.brokers.kafka.security import Credentials
from snowstream.brokers.settings import BrokerSettings
from snowstream.errors import SnowstreamError

T = TypeVar("T")
C = TypeVar("C", bound=Closable)


class Handle(Generic[C]):
    """One instance of a client, which opens and closes in the background since either can hang."""

    def __init__(self, open_with: Callable[[Health], C]) -> None:
        self.health = health = Health()
        self.opened = in_background(lambda: open_with(health))
        self._closed: Future[None] | None = None

    @property
    def is_closed(self) -> bool:
        return self._closed is not None

    def close(self) -> Future[None]:
        if self._closed is None:
            self._closed = in_background(lambda: self.opened.result().close())
        return self._closed


class Cluster:
    """A Kafka cluster's settings, credentials and client library, shared by all that use it."""

    def __init__(self, settings: BrokerSettings, credentials: Credentials, client: Client) -> None:
        self.settings = settings
        self.credentials = credentials
        self.client = client

    def call(self, handle: Handle[C], action: str, work: Callable[[C], T]) -> T:
        """Run `work` on another thread while it makes progress. Any failure closes the handle."""
        try:
            self._wait(handle.opened, handle.health, action, since := time.monotonic())
            client = handle.opened.result()
            return self._wait(in_background(lambda: work(client)), handle.health, action, since)
        except BaseException:
            handle.close()
            raise

    def failure(self, cause: Fault | BaseException, action: str) -> SnowstreamError:
        if isinstance(cause, SnowstreamError):
            return cause
        code, text = cause if isinstance(cause, Fault) else self.client.fault_of(cause)
        fault = Fault(code, self.credentials.scrub(text))
        if code == Code.BAD_OPTION:
            return explain(fault, f"The client {self.settings.client} refuses its settings")
        return explain(fault, f"Cannot {action} on {self.settings.location}")

    def _wait(self, future: Future[T], health: Health, action: str, since: float) -> T:
        while not is_done_within(future, POLL_INTERVAL):
            if health.refusal:
                raise self.failure(health.refusal, action)
            if min(health.seconds_without_progress, time.monotonic() - since) > DEADLINE:
                raise self._no_answer(health, action)
        error = future.exception()
        if error is None:
            return future.result()
        if (
            health.last_fault
            and not health.refusal
            and self.client.fault_of(error).code == Code.OTHER
        ):
            raise self._no_answer(health, action)
        # The client's own error is not chained: a traceback would print its text unscrubbed.
        raise self.failure(health.refusal or error, action)

    def _no_answer(self, health: Health, action: str) -> BrokerError:
        trouble = health.last_fault
        cause = f" ({self.credentials.scrub(trouble.text)})" if trouble else ""
        return BrokerError(
            f"Cannot {action} on {self.settings.location}: it does not answer{cause}. Check that "
            "it runs, and that broker.servers and the addresses that it advertises can be reached."
        )
