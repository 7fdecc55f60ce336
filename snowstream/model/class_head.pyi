from snowstream.learner.core import Core
from snowstream.learner.vote import Prediction
from snowstream.messages.decision import Decision
from snowstream.model.head import Head

class ClassHead(Head):
    core: Core
    prediction: Prediction
    def __init__(self, name: str, core: Core) -> None: ...
    def decision(self) -> Decision: ...
