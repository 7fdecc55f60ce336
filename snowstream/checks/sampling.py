"""The newest input, as a look at how a topic's messages will be read."""

from contextlib import closing, suppress

from snowstream.brokers.interface import Broker, Partition, Record
from snowstream.errors import Rejected, UsageError
from snowstream.journal.pipeline import Pipeline
from snowstream.journal.scanning import scan_with
from snowstream.messages.reader import LabelReader
from snowstream.model.fold import Fold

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


def sample(broker: Broker, topics: list[str], count: int = SAMPLE_RECORDS) -> list[Record]:
    """About `count` of the topics' newest records, without tombstones."""
    filled, _ = filled_partitions(broker, topics)
    records: list[Record] = []
    for partition, offsets in filled.items():
        newest, room = offsets[-(count // len(filled) + 1) :], MAX_SAMPLE_BYTES // len(filled)
        with closing(broker.reader()) as reader:
            for record in scan_with(reader, partition, newest.start, newest.stop):
                records.append(record)
                if (room := room - len(record.value or b"")) < 0:
                    break
    return [record for record in records if record.value is not None]


def check_model_fits(pipeline: Pipeline, fold: Fold, source: object) -> None:
    """Refuse a model from a file whose columns or labels are named unlike the topic's."""
    names, features, known = pipeline.config.topic_names, 0, 0
    fields: set[str] = set()
    labels: list[str] = []
    for record in sample(pipeline.broker, names.examples):
        with suppress(Rejected):
            message = fold.reader.read(record.value or b"", record.key)
            tokens = message.feature_names()
            fields.update(tokens)
            features += sum(map(len, tokens.values()))
            known += fold.core.known_feature_count(message)
            labels += filter(None, [message.label])
    label_reader = LabelReader(fold.settings.labels, envelope=fold.settings.input.envelope)
    for record in sample(pipeline.broker, names.labels):
        with suppress(Rejected):
            labels += filter(None, [label_reader.read(record.value or b"", record.key).label])
    if known < MIN_SHARED * features:
        model_fields = [gate.path for gate in fold.core.field_gates()]
        raise UsageError(
            f"{source} knows {known} of the {features} features in the topic's newest messages. "
            f"Were columns renamed? The topic has the fields {_some(fields)}, and the model "
            f"{_some(model_fields)}. Train it on a file whose columns are named as the topic's."
        )
    model_labels = set(fold.core.labels)
    if sum(label in model_labels for label in labels) < MIN_SHARED * len(labels):
        raise UsageError(
            f"{source} has the labels {_some(model_labels)}, but the topic's newest are "
            f"{_some(labels)}. Train it on a file whose labels are spelt as the topic's."
        )


def _some(names: set[str] | list[str]) -> str:
    distinct = sorted(set(names))
    return (", ".join(distinct[:8]) or "(not recorded)") + (", ..." if len(distinct) > 8 else "")
