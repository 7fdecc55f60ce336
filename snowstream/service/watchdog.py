"""Notices a main loop that is stuck. Its heartbeats would go on, since they have a thread."""

import logging
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

log = logging.getLogger(__name__)

# One shard's turn may wait out several calls to a broker that is away.
STUCK_SECONDS = 60.0
LOOKS_PER_PERIOD = 10


class Watchdog:
    """Calls `on_stuck`, once and from its own thread, when the loop has not fed it for long."""

    def __init__(self, on_stuck: Callable[[], None]) -> None:
        self._on_stuck, self._fed_at = on_stuck, time.monotonic()

    def feed(self) -> None:
        self._fed_at = time.monotonic()

    @contextmanager
    def watching(self) -> Iterator[None]:
        is_over = threading.Event()
        self.feed()
        threading.Thread(target=self._watch, args=(is_over,), name="watchdog", daemon=True).start()
        try:
            yield
        finally:
            is_over.set()

    def _watch(self, is_over: threading.Event) -> None:
        noticed = None
        while not is_over.wait(STUCK_SECONDS / LOOKS_PER_PERIOD):
            fed_at = self._fed_at
            if fed_at != noticed and time.monotonic() - fed_at > STUCK_SECONDS:
                noticed = fed_at
                log.error(
                    "The loop has not turned for %.0f s, so this replica leaves its shards to the "
                    "others. It joins them again if the loop goes on.",
                    STUCK_SECONDS,
                )
                self._on_stuck()
