class Prediction:
    best: int
    confidence: float
    def top(self, count: int) -> list[tuple[int, float]]: ...
    def learner_picks(self) -> list[int]: ...
    def guess(self) -> bytes:
        """What `Core.learn` takes as `served`. Call it before the network is used again."""
