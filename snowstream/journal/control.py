"""The control topic: which model is promoted, which exist, and who wants a newer snapshot."""

import logging
import re
from collections.abc import Mapping
from typing import TypeVar

from pydantic import BaseModel, ValidationError

from snowstream.brokers.interface import Outgoing, Record
from snowstream.formats import TooNew
from snowstream.journal.pipeline import Pipeline
from snowstream.journal.scanning import scan_to_end
from snowstream.model import versions
from snowstream.model.settings import Period
from snowstream.model.versions import Upgrades

log = logging.getLogger(__name__)

CONTROL_VERSION = 1

_PROMOTED = "promoted"
_MANIFEST_KEY = re.compile(r"(?:@\d+/)?model/([^/]+)/(\d+)")


class _Notice(BaseModel):
    """A record of the control topic. The last one under each key counts."""

    version: int = CONTROL_VERSION
    model: str


class Manifest(_Notice):
    """Describes one shard's snapshot in the models topic. While it stands, the model exists."""

    pipeline: str
    shard: int
    fingerprint: str
    fold_version: int = 1
    upgrades: Upgrades = ()
    next_entry: int
    needs: dict[str, int]
    """By partition, the offset from which the snapshot's follower will read."""
    offset: int
    """In the models topic, at or before the first chunk."""
    chunks: int
    publication: str = ""
    """Is in the keys of its chunks, unless fold version 1 wrote them."""
    published_at: float
    first_published_at: float = 0
    """Of this shard's first snapshot under this fold version."""
    excluded: list[Period]
    excluded_matches: list[str] = []
    """The digest of each, since its values may name a person."""


class Upload(_Notice):
    """Stands from before a publication's first chunk until its last is deleted, so none leaks."""

    shard: int
    fold_version: int
    publication: str
    chunks: int


class _Request(_Notice):
    """Asks a model's replicas to publish a snapshot whose next entry is later than `beyond`."""

    beyond: int


class Claim(_Notice):
    """Says which of a model's replicas the owners group has given a shard to."""

    shard: int
    replica: str
    is_loading: bool
    written_at: float


NoticeType = TypeVar("NoticeType", bound=_Notice)


class Control:
    """The control topic as last read. A notice that it cannot read matters only where needed."""

    def __init__(self, pipeline: Pipeline) -> None:
        self._pipeline, self._partition = pipeline, pipeline.control
        self._position = 0
        self.promoted: str | None = None
        # By model and shard, and then by key. A text is the place of a notice that is unreadable.
        self._manifests: dict[tuple[str, int], dict[str, Manifest | str]] = {}
        self._uploads: dict[str, Upload] = {}
        self._requests: dict[str, int] = {}
        self._claims: dict[str, Claim | None] = {}

    def may_serve(self, model: str, served_last: str | None) -> bool:
        """The promoted model may, and the one that served last, until the promoted one has."""
        allowed = {self.promoted, served_last} - {None}
        return not allowed or model in allowed

    @property
    def models(self) -> list[str]:
        return sorted({model for (model, _), found in self._manifests.items() if found})

    def manifests(self, model: str, shard: int) -> list[Manifest]:
        """One for each fold version that the shard is published under, the newest first."""
        found = list(self._manifests.get((model, shard), {}).values())
        readable = [each for each in found if isinstance(each, Manifest)]
        if found and not readable:
            raise TooNew(found[0], f"a notice about the model {model} in an unknown format")
        ours = [manifest for manifest in readable if manifest.pipeline == self._pipeline.id]
        return sorted(ours, key=lambda manifest: -manifest.fold_version)

    def manifest(self, model: str, shard: int) -> Manifest | None:
        """That of this release's fold version."""
        found = self.manifests(model, shard)
        return next((each for each in found if each.fold_version == versions.FOLD_VERSION), None)

    def fingerprint(self, model: str, shard: int) -> str | None:
        """None if the model does not exist."""
        return next((each.fingerprint for each in self.manifests(model, shard)), None)

    def all_manifests(self, model: str) -> list[Manifest]:
        """Of any shard, and of any pipeline that has had this one's name."""
        found = [each for keyed in self._manifests.values() for each in keyed.values()]
        return [each for each in found if isinstance(each, Manifest) and each.model == model]

    def uploads(self, model: str, shard: int, fold_version: int) -> list[Upload]:
        """The oldest first."""
        wanted = (model, shard, fold_version)
        return [x for x in self._uploads.values() if (x.model, x.shard, x.fold_version) == wanted]

    def has_upload_of(self, manifest: Manifest) -> bool:
        """If not, a rival publisher has deleted its chunks, just before it was announced."""
        return _upload_key(manifest) in self._uploads

    def wanted_beyond(self, model: str, shard: int) -> int:
        return self._requests.get(_request_key(model, shard), -1)

    def claim(self, model: str, shard: int) -> Claim | None:
        return self._claims.get(_claim_key(model, shard))

    def announce_claims(self, claims: list[Claim]) -> None:
        keyed = {_claim_key(claim.model, claim.shard): claim for claim in claims}
        self._write(keyed)
        self._claims |= keyed

    def refresh(self, end: int | None = None) -> None:
        """Read what is new. A caller that knows the topic's end saves asking for it."""
        if end is None or end > self._position:
            for record in scan_to_end(self._pipeline.broker, self._partition, self._position):
                self._take(record)
                self._position = record.offset + 1
            self._position = max(self._position, end or 0)

    def promote(self, model: str) -> None:
        self._write({_PROMOTED: _Notice(model=model)})

    def request_snapshot(self, model: str, shard: int, beyond: int) -> None:
        self._write({_request_key(model, shard): _Request(model=model, beyond=beyond)})

    def announce(self, notice: Manifest | Upload) -> None:
        self._write({_key_of(notice): notice})

    def withdraw(self, notice: Manifest | Upload) -> None:
        self._write({_key_of(notice): None})

    def _write(self, notices: Mapping[str, _Notice | None]) -> None:
        records = [
            Outgoing(key.encode(), each.model_dump_json().encode() if each else None, partition=0)
            for key, each in notices.items()
        ]
        self._pipeline.broker.send(self._partition.topic, records)

    def _take(self, record: Record) -> None:
        key = (record.key or b"").decode(errors="replace")
        if key == _PROMOTED:
            notice = self._parse(_Notice, record)
            self.promoted = notice.model if notice else None
        elif key.startswith("upload/"):
            self._uploads.pop(key, None)
            if upload := self._parse(Upload, record):
                self._uploads[key] = upload
        elif key.startswith("wanted/"):
            request = self._parse(_Request, record)
            self._requests[key] = request.beyond if request else -1
        elif key.startswith("claim/"):
            self._claims[key] = self._parse(Claim, record)
        elif match := _MANIFEST_KEY.fullmatch(key):
            found = self._manifests.setdefault((match[1], int(match[2])), {})
            found[key] = self._parse(Manifest, record) or f"{self._partition}/{record.offset}"
            if not record.value:
                del found[key]

    def _parse(self, kind: type[NoticeType], record: Record) -> NoticeType | None:
        if not record.value:
            return None
        try:
            notice = kind.model_validate_json(record.value)
        except ValidationError:
            notice = None
        if notice is None or notice.version > CONTROL_VERSION:
            place = f"{self._partition}/{record.offset}"
            log.warning("Passing over %s, a notice in an unknown format.", place)
            return None
        return notice


def read_control(pipeline: Pipeline) -> Control:
    control = Control(pipeline)
    control.refresh()
    return control


def version_prefix(fold_version: int) -> str:
    """Begins the keys of a published snapshot, so that two releases never overwrite each other's.

    No model's name begins with @.
    """
    return f"@{fold_version}/" if fold_version > 1 else ""


def _claim_key(model: str, shard: int) -> str:
    return f"claim/{model}/{shard}"


def _request_key(model: str, shard: int) -> str:
    return f"wanted/{model}/{shard}"


def _upload_key(notice: Manifest | Upload) -> str:
    return f"upload/{notice.publication}"


def _key_of(notice: Manifest | Upload) -> str:
    if isinstance(notice, Upload):
        return _upload_key(notice)
    return f"{version_prefix(notice.fold_version)}model/{notice.model}/{notice.shard}"
