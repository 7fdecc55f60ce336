"""Waiting, with a deadline, for clients that may never return."""

import threading
import time
import traceback
from collections.abc import Callable
from concurrent import futures
from concurrent.futures import Future
from typing import TypeVar

from snowstream.brokers.kafka.failures import REMEDIES, Fault

T = TypeVar("T")


class Watch:
    """What one instance of a client has seen of the broker. Any thread may tell it."""

    def __init__(self) -> None:
        self.progress_at = time.monotonic()
        self.trouble: Fault | None = None
        self.refusal: Fault | None = None

    def progress(self) -> None:
        self.progress_at = time.monotonic()
        self.trouble = None

    def note(self, fault: Fault) -> None:
        """Clients retry failed connections and logins in silence, so they are noted here."""
        self.trouble = fault
        if fault.code in REMEDIES:
            self.refusal = self.refusal or fault

    @property
    def silence(self) -> float:
        return time.monotonic() - self.progress_at


def in_background(work: Callable[[], T]) -> Future[T]:
    """A thread pool would keep the process from ending while a call hangs. This does not."""
    future: Future[T] = Future()

    def run() -> None:
        try:
            future.set_result(work())
        except BaseException as error:
            traceback.clear_frames(error.__traceback__)  # They would keep a closed client alive.
            future.set_exception(error)

    threading.Thread(target=run, name="kafka-call", daemon=True).start()
    return future


def is_done_within(future: Future[T], timeout: float) -> bool:
    return future.done() or bool(futures.wait([future], timeout).done)
