from contextlib import AbstractContextManager
from typing import Any

from snowstream.learner.core import Core
from snowstream.messages.message import Message
from snowstream.messages.reader import MessageReader
from snowstream.messages.settings import DecisionSettings
from snowstream.messages.targets import Target
from snowstream.messages.writer import PredictionWriter
from snowstream.model.answers import Answers
from snowstream.model.feed import Feed
from snowstream.model.head import Head
from snowstream.model.heads import Network
from snowstream.model.joining import Joiner
from snowstream.model.lock import ModelLock
from snowstream.model.scoreboard import Scoreboard
from snowstream.model.settings import ModelSettings

MAX_KEY_BYTES: int

class Fold:
    settings: ModelSettings
    # One of each for a target, in the order of `settings.all_targets`.
    heads: list[Head]
    joiners: list[Joiner]
    networks: list[Network]
    core: Core
    """The network of a model of one class. For any other, it raises UsageError."""
    scoreboard: Scoreboard
    reader: MessageReader
    first_time: int
    stream_time: int
    partition_times: dict[str, int]
    def __init__(self, settings: ModelSettings, *networks: Network) -> None: ...
    def head(self, target: str = "") -> Head: ...
    def joiner(self, target: str = "") -> Joiner: ...
    def digest(self) -> str: ...
    def counts(self) -> dict[str, int | float]:
        """Labels count once for each target, and examples once."""
    def set_rules(self, output: DecisionSettings, targets: dict[str, Target]) -> None: ...
    def rule_cautions(self) -> list[str]: ...
    def stop_learning(self) -> None: ...
    def apply(
        self, feed: Feed, answers: Answers | None = None, *, lock: ModelLock | None = None
    ) -> None: ...
    def running_ahead(self) -> AbstractContextManager[None]: ...
    def end_file(self) -> None: ...
    def is_example(self, message: Message) -> bool: ...
    def predict(self, message: Message) -> None:
        """It becomes each head's latest prediction, and nothing is counted."""
    def prediction_for(self, writer: PredictionWriter, prefix: bytes, offset: int) -> bytes: ...
    def dump(self) -> dict[str, Any]: ...
    def restore(self, state: dict[str, Any]) -> None: ...

def section_name(part: str, target: str) -> str: ...
