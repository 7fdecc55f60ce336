"""Running a client's calls on daemon threads, since some of them may never return."""

import threading
import traceback
from collections.abc import Callable
from concurrent import futures
from concurrent.futures import Future
from typing import TypeVar

T = TypeVar("T")

# Seconds between two checks, in any wait, of whether there is a reason to stop waiting.
POLL_INTERVAL = 0.05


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
