"""The newest input, as a look at how a topic's messages will be read."""

from collections.abc import Iterable, Iterator
from contextlib import closing, suppress

from snowstream.brokers.interface import Broker, Partition, Record
from snowstream.config import Config
from snowstream.errors import Rejected, UsageError
from snowstream.journal.pipeline import Pipeline
from snowstream.journal.scanning import scan_with
from snowstream.journal.schemas import Readers, SchemaSource, reads_keys
from snowstream.messages.reader import LabelReader
from snowstream.messages.settings import InputSettings, LabelSettings
from snowstream.messages.targets import labels_in
from snowstream.model.fold import Fold
from snowstream.registry.framing import Decoder, schema_ids
from snowstream.registry.schemas import UNKNOWN

SAMPLE_RECORDS = 1000
MAX_SAMPLED_PARTITIONS = 16
# The service takes samples too, so large messages must not swell it.
MAX_SAMPLE_BYTES = 16_000_000

# A model that shares less than this of its features or labels with a topic does not fit it.
MIN_SHARED = 0.05


def filled_partitions(broker: Broker, topics: list[str]) -> tuple[dict[Partition, range], bool]:
    """The offsets of some partitions that hold records, and whether there are no others."""
    partitions = [
        Partition(name, number)
        for name, topic in broker.topics(topics).items()
        for number in range(topic.partition_count)
    ]
    first, ends = broker.first_offsets(partitions), broker.end_offsets(partitions)
    filled = [(p, range(first[p], ends[p])) for p in partitions if ends[p] > first[p]]
    return dict(filled[:MAX_SAMPLED_PARTITIONS]), len(filled) <= MAX_SAMPLED_PARTITIONS


class Sampler:
    """Reads records as the fold would get them: decoded, where they name a registry's schema.

    Unless it `asks_registry`, it passes over the records whose schemas are not recorded.
    """

    def __init__(self, config: Config, broker: Broker, *, asks_registry: bool = True) -> None:
        self.broker, self.has_registry = broker, config.registry.url is not None
        self._asks_registry, self.shards = asks_registry, config.shards
        self._schemas = SchemaSource(config, broker, asks_registry=asks_registry)

    def sample(
        self, topics: list[str], paths: InputSettings | LabelSettings
    ) -> tuple[list[Record], list[Rejected]]:
        """The newest records without tombstones, and the errors of those that cannot be decoded."""
        filled, _ = filled_partitions(self.broker, topics)
        records, errors = [], []
        for partition, offsets in filled.items():
            newest = offsets[-(SAMPLE_RECORDS // len(filled) + 1) :]
            room = MAX_SAMPLE_BYTES // len(filled)
            with closing(self.broker.reader(headers=True)) as reader:
                found = scan_with(reader, partition, newest.start, newest.stop)
                for record, error in self.decoded(found, paths):
                    if error is None and record.value is not None:
                        records.append(record)
                    elif error and (self._asks_registry or error.kind != UNKNOWN):
                        errors.append(error)
                    if (room := room - len(record.value or b"")) < 0:
                        break
        return records, errors

    def decoded(
        self, records: Iterable[Record], paths: InputSettings | LabelSettings
    ) -> Iterator[tuple[Record, Rejected | None]]:
        readers: Readers = {}
        decoder = Decoder(readers, reads_keys(paths))
        for record in records:
            if self.has_registry and (unseen := schema_ids([record]) - readers.keys()):
                readers |= self._schemas.readers(unseen)
            key, value, error = decoder.decode(record)
            yield Record(record.offset, record.timestamp, key, value, record.headers), error


def check_model_fits(pipeline: Pipeline, fold: Fold, source: object) -> None:
    """Refuse a model from a file whose columns or labels are named unlike the topic's."""
    names, settings, features = pipeline.config.topic_names, fold.settings, 0
    heads = [head for head in fold.heads if head.network.learned or len(fold.heads) == 1]
    fields: set[str] = set()
    known, truths = 0, []
    sampler = Sampler(pipeline.config, pipeline.broker)
    for record in sampler.sample(names.examples, settings.input)[0]:
        with suppress(Rejected):
            message = fold.reader.read(record.value or b"", record.key)
            tokens = message.feature_names()
            fields.update(tokens)
            features += sum(map(len, tokens.values()))
            known += max((x.network.known_feature_count(message) for x in heads), default=0)
            truths.append(message.labels)
    label_reader = LabelReader(settings.labels, examples=settings.input)
    for record in sampler.sample(names.labels, settings.labels)[0]:
        with suppress(Rejected):
            truths.append(label_reader.read(record.value or b"", record.key).labels)
    if known < MIN_SHARED * features:
        model_fields = [gate.path for head in heads for gate in head.network.field_gates()]
        raise UsageError(
            f"{source} knows {known} of the {features} features in the topic's newest messages. "
            f"Were columns renamed? The topic has the fields {_some(fields)}, and the model "
            f"{_some(model_fields)}. Train it on a file whose columns are named as the topic's."
        )
    for head in heads:
        labels = [label for each in truths for label in labels_in(each[fold.heads.index(head)])]
        model_labels = set(head.labels)
        if sum(label in model_labels for label in labels) < MIN_SHARED * len(labels):
            raise UsageError(
                f"{source} has the labels {_some(model_labels)}, but the topic's newest are "
                f"{_some(labels)}. Train it on a file whose labels are spelt as the topic's."
            )


def _some(names: set[str] | list[str]) -> str:
    distinct = sorted(set(names))
    return (", ".join(distinct[:8]) or "(not recorded)") + (", ..." if len(distinct) > 8 else "")
