"""Loads a shard's snapshot on a thread and a connection of its own, while the others go on."""

import threading
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import closing
from dataclasses import replace

from snowstream.brokers.interface import Broker
from snowstream.journal.control import Control
from snowstream.journal.pipeline import Pipeline
from snowstream.journal.restoring import restore_or_begin
from snowstream.model.model import Model


class Loader:
    """It loads one at a time, since a snapshot is in memory beside its model meanwhile."""

    def __init__(self, pipeline: Pipeline, connect: Callable[[], Broker]) -> None:
        self._pipeline, self._connect, self._lock = pipeline, connect, threading.Lock()

    def start(self, shard: int, beyond: int) -> Future[Model]:
        loaded: Future[Model] = Future()
        arguments = (loaded, shard, beyond)
        threading.Thread(target=self._load, args=arguments, name="loader", daemon=True).start()
        return loaded

    def _load(self, loaded: Future[Model], shard: int, beyond: int) -> None:
        with self._lock:
            if not loaded.set_running_or_notify_cancel():
                return
            try:
                with closing(self._connect()) as broker:
                    pipeline = replace(self._pipeline, broker=broker)
                    model = restore_or_begin(pipeline, Control(pipeline), shard, beyond)
            except Exception as error:  # The service's own thread raises it.
                loaded.set_exception(error)
            else:
                loaded.set_result(model)
