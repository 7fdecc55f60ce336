"""The schemas that a pipeline has read with, recorded so that only an owner needs the registry.

The control topic holds each one under `schema/ID/DIGEST`. An entry maps each id that its records
name to that digest, or to the verdict that rejected them.
"""

import logging
from collections.abc import Callable, Collection

from snowstream.brokers.interface import Broker, Outgoing, Partition
from snowstream.config import Config
from snowstream.journal.entry import Entry
from snowstream.journal.gaps import JournalledGap
from snowstream.journal.scanning import scan_to_end
from snowstream.messages.settings import RECORD_KEY, InputSettings, LabelSettings
from snowstream.model.settings import ModelSettings
from snowstream.monitoring.logs import repeating
from snowstream.registry.client import Registry, RegistryUnavailable, UnknownSchema
from snowstream.registry.framing import Decoder
from snowstream.registry.schemas import BAD, UNKNOWN, BadSchema, Reader, Schema, Unusable, reader_of

log = logging.getLogger(__name__)

# An entry lists them, and must stay small. A batch ends before it would name more.
MAX_SCHEMAS_PER_BATCH = 500
# Each is a request, for which the service's loop waits.
MAX_LOOKUPS_PER_BATCH = 16
# Beyond this many, the readers that a process keeps are dropped, and made again as needed.
MAX_KEPT_READERS = 2 * MAX_SCHEMAS_PER_BATCH

# How long a registry that gave no answer is left alone.
RETRY_SECONDS = 1.0

Readers = dict[str, Reader | Unusable]


def decoder_for(readers: Readers, settings: ModelSettings) -> Decoder | None:
    """None where no record names a schema."""
    if not readers:
        return None
    return Decoder(readers, reads_keys(settings.input), reads_keys(settings.labels))


def reads_keys(paths: InputSettings | LabelSettings) -> bool:
    return RECORD_KEY in (paths.id, paths.label)


def as_journalled(readers: Readers) -> dict[str, str]:
    return {
        schema_id: reader.kind if isinstance(reader, Unusable) else reader.digest
        for schema_id, reader in sorted(readers.items())
    }


class RecordedSchemas:
    """The schemas in a pipeline's control topic, which is read only when one is needed."""

    def __init__(self, config: Config, broker: Broker) -> None:
        self._broker, self._partition = broker, Partition(config.topic_names.control, 0)
        self._position = 0
        # These two hold no more than the compacted topic does.
        self._stored: dict[str, bytes] = {}  # By digest.
        self._digests: dict[str, str] = {}  # By id, in the order in which they were recorded.
        self._readers: dict[str, Reader] = {}

    def readers_for(self, entry: Entry, on_gap: Callable[[JournalledGap], None]) -> Readers:
        """As its owner had them. If `on_gap` returns, a schema that is gone counts as unknown."""
        if set(entry.schemas.values()) - {UNKNOWN, BAD} - self._stored.keys():
            self._refresh()
        readers: Readers = {}
        for schema_id, verdict in entry.schemas.items():
            if verdict in self._stored:
                readers[schema_id] = self._reader(verdict)
                continue
            if verdict not in (UNKNOWN, BAD):
                place = f"schema {schema_id} in {self._partition.topic}, of entry {entry.number}"
                on_gap(JournalledGap(place))
            readers[schema_id] = Unusable(BAD if verdict == BAD else UNKNOWN, "as journalled.")
        return readers

    def last_with_id(self, schema_id: str) -> Reader | None:
        self._refresh()
        return self._reader(self._digests[schema_id]) if schema_id in self._digests else None

    def last_id_of(self, schema: Schema) -> str | None:
        self._refresh()
        return {digest: each for each, digest in self._digests.items()}.get(schema.digest)

    def add(self, schema_id: str, schema: Schema) -> None:
        key = f"schema/{schema_id}/{schema.digest}".encode()
        self._broker.send(self._partition.topic, [Outgoing(key, schema.encode(), partition=0)])

    def _reader(self, digest: str) -> Reader:
        if digest not in self._readers:
            if len(self._readers) >= MAX_KEPT_READERS:
                self._readers.clear()
            self._readers[digest] = reader_of(Schema.model_validate_json(self._stored[digest]))
        return self._readers[digest]

    def _refresh(self) -> None:
        if not self._broker.topics([self._partition.topic]):
            return  # `tail` and `doctor` may come before the pipeline.
        for record in scan_to_end(self._broker, self._partition, self._position):
            match (record.key or b"").decode(errors="replace").split("/"):
                case ["schema", schema_id, digest] if record.value:
                    self._digests.pop(schema_id, None)
                    self._digests[schema_id], self._stored[digest] = digest, record.value
            self._position = record.offset + 1


class SchemaSource:
    """Finds schemas: in the registry and, where that has none to give, among those recorded.

    The registry comes first, since one that was set up anew gives the old ids to other schemas.
    """

    def __init__(
        self, config: Config, broker: Broker, *, records: bool = False, asks_registry: bool = True
    ) -> None:
        """With `records`, each schema is in the control topic before it is returned."""
        self._registry = (
            Registry(config.registry) if config.registry.url and asks_registry else None
        )
        self._recorded, self._records = RecordedSchemas(config, broker), records
        self._known: Readers = {}

    def unseen(self, ids: Collection[str]) -> set[str]:
        """Those for which `readers` would ask the registry."""
        return set(ids) - self._known.keys()

    def readers(self, ids: Collection[str]) -> Readers:
        """An unknown schema is asked for again at each call: it may have been registered since."""
        if len(self._known) > MAX_KEPT_READERS:
            self._known = {each: self._known[each] for each in ids if each in self._known}
        unknown: Readers = {}
        outage: RegistryUnavailable | None = None
        for schema_id in sorted(self.unseen(ids)):
            try:
                if outage is None:
                    self._known[schema_id] = self._fetch(schema_id)
                    continue
            except BadSchema as error:
                self._known[schema_id] = Unusable(BAD, f"which cannot be used: {error}.")
                continue
            except UnknownSchema as error:
                unknown[schema_id] = Unusable(UNKNOWN, str(error))
            except RegistryUnavailable as error:
                outage = error
            if recorded := self._recorded.last_with_id(schema_id):
                self._known[schema_id] = recorded
        found = unknown | {each: self._known[each] for each in ids if each in self._known}
        if outage and len(found) < len(ids):
            raise outage
        if outage:
            _warn_of_fallback(outage)
        return found

    def register(self, subject: str, schema: Schema) -> int:
        assert self._registry is not None
        try:
            schema_id = self._registry.register(subject, schema.parts[0])
        except RegistryUnavailable as error:
            if (recorded := self._recorded.last_id_of(schema)) is None:
                raise
            _warn_of_fallback(error)
            return int(recorded)
        self._recorded.add(str(schema_id), schema)
        return schema_id

    def _fetch(self, schema_id: str) -> Reader:
        if self._registry is None:
            raise UnknownSchema("which is not recorded. Set registry.url.")
        try:
            reader = reader_of(self._registry.fetch(schema_id))
        except UnknownSchema as error:
            raise UnknownSchema(
                f"which the registry at {self._registry.url} cannot give: {error}. "
                "Check that the producer uses that registry."
            ) from None
        if self._records:
            self._recorded.add(schema_id, reader.schema)
        return reader


def warn_of_waiting(error: RegistryUnavailable) -> None:
    log.warning("%s Waiting for it; nothing is rejected.", error, extra=repeating("registry"))


def _warn_of_fallback(error: RegistryUnavailable) -> None:
    log.warning("%s Going on with the recorded schemas.", error, extra=repeating("recorded"))
