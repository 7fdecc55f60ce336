"""A fold that a test feeds one record at a time."""

import io
import json

from snowstream.brokers.interface import Record
from snowstream.config import Config
from snowstream.messages.writer import PredictionWriter
from snowstream.model.answers import Answers
from snowstream.model.fold import Fold
from snowstream.model.header import decode_header
from snowstream.model.model import Model
from snowstream.snapshots.format import read_sections
from tests.service.rig import START, digest_of_training, fold_records, tickets, without_label

SECOND = 1000

A, B, C = (
    without_label(ticket) | {"id": id_} for ticket, id_ in zip(tickets(3), "abc", strict=True)
)


def learned(*pairs):
    return digest_of_training([message | {"id": None, "label": label} for message, label in pairs])


class Stream:
    """Unless `reloads` is off, it goes through a snapshot after each record."""

    def __init__(self, reloads=True, **settings):
        self._config, self._reloads = Config.model_validate(settings), reloads
        self.fold, self.time = Fold(self._config.model_settings), START
        self.answers = Answers(PredictionWriter(self._config.output, "main"))

    def put(self, message, *, topic="examples", key=None, timestamp=None):
        self.time += 1
        value = message if message is None or isinstance(message, bytes) else json.dumps(message)
        value = value.encode() if isinstance(value, str) else value
        record = Record(self.time - START, timestamp or self.time, key, value)
        self.fold.set_rules(self._config.output, self._config.targets)
        fold_records(self.fold, topic, [record], self.time, self.answers)
        if self._reloads:
            self.reload()

    def reload(self):
        self.fold = Model.decode(io.BytesIO(self.snapshot), "it").fold

    def label(self, id_, label, **more):
        self.put({"id": id_, "label": label, **more}, topic="labels")

    def pass_time(self, millis):
        self.time += millis
        for _ in range(2):
            self.put(None, topic="labels")

    @property
    def snapshot(self):
        return b"".join(Model(self.fold).encode())

    @property
    def predictions(self):
        return list(map(json.loads, self.answers.predictions))

    @property
    def outcomes(self):
        return dict(self.fold.scoreboard.late_labels)

    @property
    def events(self):
        return self.fold.scoreboard.events

    @property
    def waiting(self):
        return self.fold.joiner().pending.counts()["waiting"]

    @property
    def digest(self):
        return self.fold.digest()


def contents_of(snapshot):
    stream = io.BytesIO(snapshot)
    return b"".join(read_sections(stream, decode_header(stream, "it").sections, "it").values())
