from snowstream.learner.core import Core
from snowstream.model.scoreboard import Scoreboard

class Head:
    core: Core
    scoreboard: Scoreboard
    is_learning: bool
    min_confidence: float
    def __init__(self, core: Core) -> None: ...
    def relabel(self, mapping: dict[str, str | None]) -> list[int]: ...
