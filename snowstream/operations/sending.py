"""A file's rows as records, keyed by id so that a late label finds its example's partition."""

from collections import Counter
from collections.abc import Callable

from snowstream.brokers.interface import Broker, Outgoing
from snowstream.brokers.records import stored_size
from snowstream.config import Config
from snowstream.errors import Rejected
from snowstream.files.rows import Rows
from snowstream.messages.ids import plain_id
from snowstream.messages.reader import MessageReader
from snowstream.messages.settings import InputSettings
from snowstream.messages.targets import labels_in

# Labels are counted for the checks. A column of ids must not fill the memory.
MAX_COUNTED_LABELS = 10_000


class Sender:
    """Writes a file's rows to one input topic."""

    def __init__(self, config: Config, broker: Broker, topic: str) -> None:
        self._broker, self._topic = broker, topic
        self._max_bytes = broker.policy(topic).max_message_bytes
        self._reader = MessageReader(file_settings(config, topic))
        self.labels: dict[str, Counter[str]] = {name: Counter() for name in config.all_targets}

    def send(self, rows: Rows, on_bad_row: Callable[[int, str], None]) -> int:
        """Returns how many were sent."""
        records, bad = [], list(rows.bad)
        for line, value in zip(rows.lines, rows.values, strict=True):
            try:
                records.append(self._record(value))
            except Rejected as error:
                bad.append((line, str(error)))
        for line, reason in sorted(bad):
            on_bad_row(line, reason)
        self._broker.send(self._topic, records)
        return len(records)

    def _record(self, value: bytes) -> Outgoing:
        message = self._reader.read(value)
        id_ = message.id
        record = Outgoing(None if id_ is None else plain_id(id_.encode()), value)
        if stored_size(record) > self._max_bytes:
            raise Rejected(
                "too_large",
                f"it takes {stored_size(record):,} bytes, and the topic takes {self._max_bytes:,}. "
                "Shorten it, or raise the topic's max.message.bytes",
            )
        for counts, truth in zip(self.labels.values(), message.labels, strict=True):
            for label in labels_in(truth):
                if label in counts or len(counts) < MAX_COUNTED_LABELS:
                    counts[label] += 1
        return record


def file_settings(config: Config, topic: str) -> InputSettings:
    is_labels = topic in config.topic_names.labels
    return (config.labels.reading(config.input) if is_labels else config.input).for_files()
