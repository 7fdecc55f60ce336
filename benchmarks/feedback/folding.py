"""The service's own fold, fed as if from an examples topic and a labels topic."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import msgpack

from snowstream.brokers.interface import Partition, Record
from snowstream.config import Config
from snowstream.journal.entry import Slice
from snowstream.journal.merge import EntryFeed
from snowstream.messages.writer import PredictionWriter
from snowstream.model.answers import Answers
from snowstream.model.fold import Fold


class Sent(NamedTuple):
    """A message on its topic, `examples` or `labels`, at a time in milliseconds."""

    time: int
    topic: str
    message: dict[str, Any]


class Folding:
    """A model under a config, with no broker."""

    def __init__(self, config: Config) -> None:
        self.fold = Fold(config.model_settings)
        self._writer = PredictionWriter(config.output, "model")
        self._offset = 0

    def apply(self, messages: Iterable[Sent]) -> list[dict[str, Any]]:
        """Takes messages in order of time, as one batch, and returns the examples' predictions."""
        topics: dict[str, list[Record]] = {"examples": [], "labels": []}
        time = 0
        for time, topic, message in messages:
            topics[topic].append(Record(self._offset, time, None, msgpack.packb(message)))
            self._offset += 1
        slices = [
            Slice(topic == "labels", Partition(topic, 0), records)
            for topic, records in topics.items()
            if records
        ]
        answers = Answers(self._writer)
        self.fold.apply(EntryFeed(slices, time, self.fold.partition_times), answers)
        assert not answers.rejections, answers.rejections[0].reason
        return [msgpack.unpackb(prediction) for prediction in answers.predictions]
