from collections.abc import Sequence
from typing import Any

from snowstream.learner.core import Core
from snowstream.messages.reader import MessageReader
from snowstream.model.batch import Answers, Run
from snowstream.model.pending import Pending
from snowstream.model.scoreboard import Scoreboard
from snowstream.model.settings import ModelSettings

MAX_KEY_BYTES: int

class Fold:
    settings: ModelSettings
    core: Core
    reader: MessageReader
    scoreboard: Scoreboard
    pending: Pending
    first_time: int
    stream_time: int
    is_learning: bool
    min_confidence: float
    def __init__(self, settings: ModelSettings, core: Core | None = None) -> None: ...
    def apply(
        self,
        runs: list[Run],
        clock: int,
        answers: Answers | None = None,
        skip: int = 0,
        until: int | None = None,
    ) -> int | None: ...
    def apply_rows(
        self, values: list[bytes], lines: Sequence[int], source: str, answers: Answers
    ) -> None: ...
    def dump(self) -> dict[str, Any]: ...
    def restore(self, state: dict[str, Any]) -> None: ...
