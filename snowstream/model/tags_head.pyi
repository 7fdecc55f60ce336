from snowstream.learner.tagger import Tagger, TagPrediction
from snowstream.model.head import Head

class TagsHead(Head):
    tagger: Tagger
    prediction: TagPrediction
    def __init__(self, name: str, tagger: Tagger) -> None: ...
