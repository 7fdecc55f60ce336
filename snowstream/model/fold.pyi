from typing import Any

from snowstream.learner.core import Core
from snowstream.messages.message import Message
from snowstream.messages.reader import MessageReader
from snowstream.messages.writer import PredictionWriter
from snowstream.model.answers import Answers
from snowstream.model.expired import ExpiredIds
from snowstream.model.feed import Feed
from snowstream.model.head import Head
from snowstream.model.pending import Pending
from snowstream.model.scoreboard import Scoreboard
from snowstream.model.settings import ModelSettings

MAX_KEY_BYTES: int

class Fold:
    settings: ModelSettings
    head: Head
    core: Core
    scoreboard: Scoreboard
    reader: MessageReader
    pending: Pending
    expired: ExpiredIds
    first_time: int
    stream_time: int
    partition_times: dict[str, int]
    def __init__(self, settings: ModelSettings, core: Core | None = None) -> None: ...
    def apply(self, feed: Feed, answers: Answers | None = None) -> None: ...
    def end_file(self) -> None: ...
    def is_example(self, message: Message) -> bool: ...
    def prediction_for(self, writer: PredictionWriter, prefix: bytes, offset: int) -> bytes: ...
    def dump(self) -> dict[str, Any]: ...
    def restore(self, state: dict[str, Any]) -> None: ...
