from collections import Counter

from snowstream.learner.core import Core
from snowstream.learner.regressor import Regressor
from snowstream.learner.tagger import Tagger
from snowstream.messages.decision import DecisionRule
from snowstream.messages.reader import MessageReader
from snowstream.messages.reasons import Reason
from snowstream.messages.targets import Task, Truth
from snowstream.model.scoreboard import Scoreboard

class Head:
    name: str
    task: Task
    network: Core | Tagger | Regressor
    scoreboard: Scoreboard
    is_learning: bool
    rule: DecisionRule
    answered: Counter[str]
    answered_right: Counter[str]
    labels: list[str]
    def answer(self) -> Truth | None: ...
    def reasons(self, reader: MessageReader, count: int) -> list[Reason]: ...
    def relabel(self, mapping: dict[str, str | None]) -> list[int]: ...
