from collections.abc import Callable, Iterable
from typing import Any, TypeVar

from snowstream.api.batches import Batch
from snowstream.api.calls import Calls
from snowstream.messages.message import Message

_Answer = TypeVar("_Answer")

class BatchCalls(Calls):
    # X is a list of dicts or a frame, whose libraries need not be installed.
    def predict_many(self, X: Any) -> list[str | None]: ...
    def predict_proba_many(self, X: Any) -> list[dict[str, float]]: ...
    def learn_many(
        self, X: Any, y: Iterable[object], weights: Iterable[float] | None = None
    ) -> None: ...
    def _probabilities(self, message: Message) -> dict[str, float]: ...
    def _answer_each(self, batch: Batch, answer: Callable[[Message], _Answer]) -> list[_Answer]: ...
    def _learn_batch(
        self, batch: Batch, labels: list[object], weights: list[float] | None, target_name: object
    ) -> None: ...
