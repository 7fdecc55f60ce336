from collections import Counter

from snowstream.learner.core import Core
from snowstream.messages.decision import DecisionRule
from snowstream.model.scoreboard import Scoreboard

class Head:
    core: Core
    scoreboard: Scoreboard
    is_learning: bool
    rule: DecisionRule
    answered: Counter[str]
    answered_right: Counter[str]
    def __init__(self, core: Core) -> None: ...
    def relabel(self, mapping: dict[str, str | None]) -> list[int]: ...
