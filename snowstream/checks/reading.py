"""How a sample of records is read, in numbers."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field

from snowstream.brokers.interface import Record
from snowstream.checks.delays import Labelled
from snowstream.errors import Rejected
from snowstream.messages.reader import LabelReader, Message
from snowstream.messages.targets import UNNAMED, labels_in
from snowstream.model.feed import RowFeed
from snowstream.model.fold import Fold
from snowstream.model.settings import ModelSettings

SHOWN_FEATURES = 4


@dataclass
class Rejects:
    """The sampled records that were rejected with one kind of error."""

    count: int
    reason: str
    """Why the first of them was rejected."""


@dataclass
class FieldSummary:
    """How many sampled messages have a field, and which features it gives."""

    path: str
    messages: int
    distinct_features: int
    commonest_features: list[str]
    vector_length: int


@dataclass
class TargetSample:
    """One target's labels in a sample of records."""

    with_label: int = 0
    labels: dict[str, int] = field(default_factory=dict)
    """Its classes or its tags."""


# By target, the records that have its label and an id.
ByTarget = defaultdict[str, list[Labelled]]


@dataclass
class LabelsSample:
    """Counts of the labels and the rejects in a sample of records."""

    sampled: int = 0
    labels: dict[str, int] = field(default_factory=dict)
    """Those of the target that has no name."""
    targets: dict[str, TargetSample] = field(default_factory=dict)
    rejects: dict[str, Rejects] = field(default_factory=dict)
    """By kind."""

    @property
    def rejected(self) -> int:
        return sum(rejects.count for rejects in self.rejects.values())

    def of(self, target: str) -> TargetSample:
        labels = self.labels if target == UNNAMED else {}
        return self.targets.setdefault(target, TargetSample(labels=labels))

    def count_labels(self, message: Message, names: list[str]) -> list[str]:
        """Returns the targets that the message has a label for."""
        pairs = zip(names, message.labels, strict=True)
        given = {name: truth for name, truth in pairs if truth is not None}
        for name, truth in given.items():
            sample = self.of(name)
            sample.with_label += 1
            for label in labels_in(truth):
                sample.labels[label] = sample.labels.get(label, 0) + 1
        return list(given)

    def count_reject(self, error: Rejected) -> None:
        self.rejects.setdefault(error.kind, Rejects(0, str(error))).count += 1

    def count_undecoded(self, errors: list[Rejected]) -> None:
        self.sampled += len(errors)
        for error in errors:
            self.count_reject(error)


@dataclass
class ExamplesSample(LabelsSample):
    """Counts for a sample of the examples topics, which adds ids and fields."""

    with_id: int = 0
    with_label: int = 0
    late_labels: int = 0
    """Of those with a label, the ones that label an earlier example."""
    with_neither: int = 0
    fields: list[FieldSummary] = field(default_factory=list)


class _Fields:
    """Counts each field's messages and features while a sample is read."""

    def __init__(self) -> None:
        self._messages: Counter[str] = Counter()
        self._features: defaultdict[str, Counter[str]] = defaultdict(Counter)
        self._vector_lengths: dict[str, int] = {}

    def add(self, message: Message) -> None:
        for path, features in message.feature_names().items():
            self._messages[path] += 1
            self._features[path].update(features)
        vectors = {each["path"]: each["vector"] for each in message.contents() if each["vector"]}
        self._vector_lengths |= {path: len(vector) for path, vector in vectors.items()}

    def summaries(self) -> list[FieldSummary]:
        """The commonest fields first."""
        return [
            FieldSummary(
                path,
                count,
                len(self._features[path]),
                [name for name, _ in self._features[path].most_common(SHOWN_FEATURES)],
                self._vector_lengths.get(path, 0),
            )
            for path, count in sorted(self._messages.items(), key=lambda item: (-item[1], item[0]))
        ]


def read_examples(
    records: list[Record], settings: ModelSettings
) -> tuple[ExamplesSample, list[bytes], ByTarget]:
    """Also returns the examples among them, and the records that have a label and an id."""
    fold = Fold(settings)
    fold.stop_learning()
    found, fields, examples = ExamplesSample(len(records)), _Fields(), []
    names, labelled = list(settings.all_targets), ByTarget(list)
    for record in records:
        value = record.value or b""
        try:
            message = fold.reader.read(value, record.key)
        except Rejected as error:
            found.count_reject(error)
            continue
        found.with_id += message.has_id
        found.with_label += message.has_label
        for name in found.count_labels(message, names):
            if message.id is not None:
                labelled[name].append(Labelled(message.id, record.timestamp, message.is_bare_label))
        if fold.is_example(message):
            found.with_neither += not (message.has_label or message.has_id)
            fields.add(message)
            examples.append(value)
        else:
            found.late_labels += message.is_bare_label or message.has_label
        fold.apply(RowFeed([value], [record.offset], "", [record.key]))
    found.fields = fields.summaries()
    return found, examples, labelled


def read_labels(records: list[Record], settings: ModelSettings) -> tuple[LabelsSample, ByTarget]:
    """Also returns when each label came, and for which id."""
    reader = LabelReader(settings.labels, examples=settings.input)
    found, names, labelled = LabelsSample(len(records)), list(settings.all_targets), ByTarget(list)
    for record in records:
        try:
            message = reader.read(record.value or b"", record.key)
        except Rejected as error:
            found.count_reject(error)
            continue
        if message.id is not None:
            for name in found.count_labels(message, names):
                labelled[name].append(Labelled(message.id, record.timestamp, is_bare=True))
    return found, labelled
