"""The control topic: which model is promoted, which exist, and who wants a newer snapshot."""

from typing import TypeVar

from pydantic import BaseModel, ValidationError

from snowstream.brokers.interface import Broker, Outgoing, Partition, Record
from snowstream.errors import UsageError
from snowstream.journal.pipeline import Pipeline
from snowstream.journal.scanning import scan_to_end
from snowstream.model.settings import Period

CONTROL_VERSION = 1

_PROMOTED = "promoted"


class _Notice(BaseModel):
    version: int = CONTROL_VERSION
    model: str


class Manifest(_Notice):
    """Describes one shard's snapshot in the models topic. While it stands, the model exists."""

    pipeline: str
    shard: int
    fingerprint: str
    next_entry: int
    needs: dict[str, int]
    """By partition, the offset from which the snapshot's follower will read."""
    offset: int
    """In the models topic, at or before the first chunk."""
    chunks: int
    published_at: float
    excluded: list[Period]


class _Request(_Notice):
    beyond: int
    """A snapshot is wanted whose next entry is later than this one."""


NoticeType = TypeVar("NoticeType", bound=_Notice)


class Control:
    def __init__(self, broker: Broker, partition: Partition) -> None:
        self._broker = broker
        self._partition = partition
        self._position = 0
        self.promoted: str | None = None
        self.manifests: dict[str, Manifest] = {}
        self._requests: dict[str, int] = {}

    def manifest(self, model: str, shard: int) -> Manifest | None:
        return self.manifests.get(_manifest_key(model, shard))

    def wanted_beyond(self, model: str, shard: int) -> int:
        return self._requests.get(_request_key(model, shard), -1)

    @property
    def models(self) -> list[str]:
        return sorted({manifest.model for manifest in self.manifests.values()})

    def refresh(self, end: int | None = None) -> None:
        """Read what is new. A caller that knows the topic's end saves asking for it."""
        if end is None or end > self._position:
            for record in scan_to_end(self._broker, self._partition, self._position):
                self._take(record)
                self._position = record.offset + 1
            self._position = max(self._position, end or 0)

    def promote(self, model: str) -> None:
        self._write(_PROMOTED, _Notice(model=model))

    def request_snapshot(self, model: str, shard: int, beyond: int) -> None:
        self._write(_request_key(model, shard), _Request(model=model, beyond=beyond))

    def announce(self, manifest: Manifest) -> None:
        self._write(_manifest_key(manifest.model, manifest.shard), manifest)

    def withdraw(self, manifest: Manifest) -> None:
        self._write(_manifest_key(manifest.model, manifest.shard), None)

    def _write(self, key: str, notice: _Notice | None) -> None:
        value = notice.model_dump_json().encode() if notice else None
        self._broker.send(self._partition.topic, [Outgoing(key.encode(), value, partition=0)])

    def _take(self, record: Record) -> None:
        key = (record.key or b"").decode(errors="replace")
        if key == _PROMOTED:
            self.promoted = self._parse(_Notice, record).model if record.value else None
        elif key.startswith("wanted/") and record.value:
            self._requests[key] = self._parse(_Request, record).beyond
        elif key.startswith("model/") and record.value:
            self.manifests[key] = self._parse(Manifest, record)
        else:
            self.manifests.pop(key, None)

    def _parse(self, kind: type[NoticeType], record: Record) -> NoticeType:
        try:
            notice = kind.model_validate_json(record.value or b"")
        except ValidationError:
            notice = None
        if notice is None or notice.version != CONTROL_VERSION:
            raise UsageError(
                f"{self._partition}/{record.offset} is not a notice of format {CONTROL_VERSION}. "
                "If a newer snowstream wrote it, upgrade this one."
            )
        return notice


def read_control(pipeline: Pipeline) -> Control:
    control = Control(pipeline.broker, pipeline.control)
    control.refresh()
    return control


def _request_key(model: str, shard: int) -> str:
    return f"wanted/{model}/{shard}"


def _manifest_key(model: str, shard: int) -> str:
    return f"model/{model}/{shard}"
