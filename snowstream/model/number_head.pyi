from snowstream.learner.regressor import NumberPrediction, Regressor
from snowstream.model.head import Head

class NumberHead(Head):
    regressor: Regressor
    prediction: NumberPrediction
    def __init__(self, name: str, regressor: Regressor) -> None: ...
