"""Lets a second thread predict from a model while the first folds a long batch into it."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager


class ModelLock:
    """Folding holds it for a batch, and lends it between records to one thread that predicts."""

    def __init__(self) -> None:
        self.for_folding = threading.Condition()
        self._is_wanted = False

    def is_wanted(self) -> bool:
        """Being Python code, the call also lets other threads have the GIL, as Cython does not."""
        return self._is_wanted

    def lend(self) -> None:
        self.for_folding.wait()

    @contextmanager
    def for_predicting(self) -> Iterator[None]:
        self._is_wanted = True
        with self.for_folding:
            self._is_wanted = False
            self.for_folding.notify()
            yield
