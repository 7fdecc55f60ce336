from snowstream.learner.vote import Prediction
from snowstream.messages.message import Message
from snowstream.messages.settings import OutputSettings

class PredictionWriter:
    def __init__(self, settings: OutputSettings, model: str, max_bytes: int = ...) -> None: ...
    def write(
        self,
        message: Message,
        prediction: Prediction,
        labels: list[str],
        step: int,
        source_prefix: bytes,
        offset: int,
    ) -> bytes: ...
