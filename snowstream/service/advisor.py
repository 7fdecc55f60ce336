"""Runs the checks of the messages beside the service, on a thread and a connection of its own."""

import logging
import threading
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import replace

from snowstream.brokers.interface import Broker
from snowstream.checks.history import History
from snowstream.checks.logged import LoggedChecks
from snowstream.errors import SnowstreamError
from snowstream.journal.pipeline import Pipeline
from snowstream.model.model import Model
from snowstream.model.tally import Tally

log = logging.getLogger(__name__)

# A wrong config shows with the first records, so the pause between checks starts short and doubles.
FIRST_PAUSE_SECONDS = 2.0
MAX_PAUSE_SECONDS = 600.0

# While no record comes, the counts are looked at this often.
LOOK_SECONDS = 1.0

# Losses are counted since the last check, so that a rise shows against a long, good past. Where
# late labels are few, the count goes on until there are this many.
MIN_STRETCH_LABELS = 200


class Advisor:
    """Checks at the start, and again whenever records have come and a pause has passed."""

    def __init__(self, pipeline: Pipeline, connect: Callable[[], Broker]) -> None:
        self._checks, self._connect = LoggedChecks(pipeline), connect
        self._now = pipeline.clock.monotonic
        self._thread: threading.Thread | None = None
        self._checked_records: list[int] | None = None
        self._baselines: dict[str, Tally] = {}
        self._due_at, self._pause = float("-inf"), FIRST_PAUSE_SECONDS

    def start_if_due(self, models: Sequence[Model]) -> None:
        """It only copies counts. `models` are the committed state of all shards, or none."""
        if models and self._now() >= self._due_at and not self._is_busy():
            self._due_at = self._now() + LOOK_SECONDS
            self._start_if_changed(History.each(models))

    def finish(self, models: Sequence[Model]) -> None:
        """Check what has come since the last time, and wait for the result."""
        self._wait()
        if models:
            self._start_if_changed(History.each(models))
            self._wait()

    def _is_busy(self) -> bool:
        return self._thread is not None and self._thread.is_alive()

    def _wait(self) -> None:
        if self._thread:
            self._thread.join()

    def _start_if_changed(self, histories: list[History]) -> None:
        records = [history.records for history in histories]
        if records == self._checked_records:
            return
        self._checked_records = records
        self._due_at = self._now() + self._pause
        self._pause = min(2 * self._pause, MAX_PAUSE_SECONDS)
        stretches = list(map(self._stretch, histories))
        self._thread = threading.Thread(
            target=self._check, args=(stretches,), name="advisor", daemon=True
        )
        self._thread.start()

    def _stretch(self, history: History) -> History:
        baseline = self._baselines.get(history.name, Tally())
        stretch = replace(history, tally=history.tally - baseline)
        # An example may be dropped long before its label comes.
        stretch.tally.totals["dropped"] = history.tally.totals["dropped"]
        if not 0 < stretch.tally.late_labels.total() < MIN_STRETCH_LABELS:
            self._baselines[history.name] = history.tally
        return stretch

    def _check(self, histories: list[History]) -> None:
        try:
            with closing(self._connect()) as broker:
                self._checks.check_messages(broker, histories)
        except SnowstreamError as error:  # The service says so too.
            log.debug("The messages cannot be checked now: %s", error)
