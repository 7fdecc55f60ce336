"""Feeds rows through the real service, on an embedded broker in a temporary folder."""

import json
import tempfile
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from snowstream.brokers import Broker, BrokerSettings, connect
from snowstream.brokers.interface import Partition, Reader
from snowstream.config import Config
from snowstream.demo.view import LATEST_ROWS, DemoView
from snowstream.files.rows import Rows
from snowstream.journal.scanning import scan_with
from snowstream.messages.display import json_line
from snowstream.model.model import Model
from snowstream.operations.sending import Sender
from snowstream.service.service import Service
from snowstream.snapshots.settings import SnapshotSettings


class DemoPipeline:
    """A service in this process, with a sender of examples and a reader of its predictions."""

    def __init__(self, config: Config, service: Service, broker: Broker, reader: Reader) -> None:
        self._config, self._service, self._broker, self._reader = config, service, broker, reader
        self._examples = Partition(config.topic_names.examples[0], 0)
        self._predictions = Partition(config.topic_names.predictions, 0)
        self._sender = Sender(config, broker, self._examples.topic)
        self._settle()

    @property
    def model(self) -> Model:
        return self._service.models[0]

    def feed(self, rows: Rows, view: DemoView, on_bad_row: Callable[[int, str], None]) -> None:
        began = self._end_of(self._predictions)
        self._sender.send(rows, on_bad_row)
        self._settle()
        view.show_scores(self.model.fold.heads, rows.fraction_read or 1)
        end = self._end_of(self._predictions)
        start = max(began, end - LATEST_ROWS - 1)
        for record in list(scan_with(self._reader, self._predictions, start, end)):
            prediction = json.loads(json_line(record.value))
            view.show_prediction(self._text_at(prediction["source"]), prediction)

    def _settle(self) -> None:
        while self._service.turn(wait=0) or not self._service.is_idle():
            pass

    def _end_of(self, partition: Partition) -> int:
        return self._broker.end_offsets([partition])[partition]

    def _text_at(self, source: str) -> str:
        offset = int(source.rpartition("/")[2])
        [record] = scan_with(self._reader, self._examples, offset, offset + 1)
        message, reserved = json.loads(json_line(record.value)), self._config.input.reserved
        fields = [value for key, value in message.items() if key not in reserved.values()]
        return " ".join(" | ".join(map(str, fields))[:200].split())


@contextmanager
def demo_pipeline(given: Config) -> Iterator[DemoPipeline]:
    """Uses only the model's settings and `output` from the given config."""
    with tempfile.TemporaryDirectory(prefix="snowstream-demo-") as folder:
        config = Config(
            **dict(given.model_settings),
            output=given.output.model_copy(update={"format": "json"}),  # Avro needs a registry.
            broker=BrokerSettings(path=Path(folder, "broker.db")),
            snapshots=SnapshotSettings(path=Path(folder, "snapshots")),
        )
        with (
            closing(Service(config)) as service,
            closing(connect(config.broker)) as broker,
            closing(broker.reader()) as reader,
        ):
            yield DemoPipeline(config, service, broker, reader)
