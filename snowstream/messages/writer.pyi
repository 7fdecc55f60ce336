from snowstream.messages.settings import OutputSettings

class PredictionWriter:
    def __init__(self, settings: OutputSettings, model: str, max_bytes: int = ...) -> None: ...
