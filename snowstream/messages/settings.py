"""How messages are read and how predictions are written."""

from itertools import permutations
from typing import Annotated, Literal, Self

from pydantic import Field, PrivateAttr, model_validator

from snowstream.learner.settings import Label
from snowstream.messages.decision import DecisionRule
from snowstream.messages.limits import MAX_TOP
from snowstream.messages.targets import (
    UNNAMED,
    LabelMap,
    Target,
    Task,
    Thresholds,
    check_map,
    count_categorical,
)
from snowstream.settings import Seconds, Section

RECORD_KEY = "$key"

# Each is worked out anew for every prediction.
MAX_INCLUDED_PATHS = 200
MAX_REASONS = 100

FieldPath = Annotated[str, Field(min_length=1)]
FieldKind = Literal["text", "category", "number", "vector", "timestamp", "ignore"]
EnvelopeKind = Literal["none", "debezium", "connect"]
Scalar = str | bool | int | float


class InputSettings(Section):
    """Where the examples hold their reserved keys, and which fields give features."""

    envelope: EnvelopeKind = "none"
    """debezium or connect: messages are a table's rows, and paths are the row's, as in `id`."""

    id: FieldPath | None = "id"
    """The dotted path of an example's id; `$key` for the record's key; null for none."""

    label: FieldPath | None = "label"
    """The dotted path of an example's label; `$key` for the record's key; null for none."""

    task: Task = "class"
    """What the label is: one class; tags, which is a list of them; or a number."""

    candidates: FieldPath | None = "candidates"
    """The dotted path of the list of labels that may compete for an example; null for none."""

    strengths: FieldPath | None = "strengths"
    """The dotted path of a map from further features to their strengths; null for none."""

    weight: FieldPath | None = None
    """The dotted path of an example's importance in learning, which is 1 where it has none."""

    label_when: dict[FieldPath, Scalar | list[Scalar]] = Field(default_factory=dict)
    """An example's label counts only where each of these paths holds its value, or one of them."""

    only: list[FieldPath] = Field(default_factory=list)
    """If not empty, only these paths, and those beneath them, give features."""

    fields: dict[FieldPath, FieldKind] = Field(default_factory=dict)
    """How to read a path and those beneath: text, category, number, vector, timestamp or ignore."""

    values: Literal["inferred", "literal"] = "inferred"
    """Literal goes by a value's type alone; inferred also by what it holds, as JSON in a string."""

    text: Literal["rich", "words"] = "rich"
    """Rich reads a text's words, pairs, parts of words, signs and emoji; words is faster."""

    _named_targets: dict[str, Target] = PrivateAttr(default_factory=dict)

    def with_targets(self, targets: dict[str, Target]) -> Self:
        """Whoever reads messages by these settings then knows each target's label as reserved."""
        if count_categorical(targets) > 1 and self.candidates not in (None, "candidates"):
            raise ValueError("input.candidates cannot say which target they are for; take it out")
        settings = self.model_copy()
        settings._named_targets = targets
        _check_apart(settings.reserved)
        return settings

    @property
    def targets(self) -> dict[str, Target]:
        """Those of the section `targets`, or else one that is UNNAMED."""
        return self._named_targets or {UNNAMED: Target(label=self.label, task=self.task)}

    @property
    def reserved(self) -> dict[str, str]:
        """The path of each reserved key that is in use."""
        targets = self.targets
        paths = {
            "id": self.id,
            **{f"targets.{key}.label" if key else "label": x.label for key, x in targets.items()},
            "candidates": self.candidates if count_categorical(targets) == 1 else None,
            "strengths": self.strengths,
            "weight": self.weight,
        }
        return {role: path for role, path in paths.items() if path is not None}

    def for_files(self) -> Self:
        """A file has no record keys: an id that is to be the key comes from the column `id`."""
        return self.model_copy(update={"id": "id"}) if self.id == RECORD_KEY else self

    @model_validator(mode="after")
    def _check_paths(self) -> Self:
        _check_apart(self.reserved)
        if RECORD_KEY in (
            self.candidates,
            self.strengths,
            self.weight,
            *self.label_when,
            *self.only,
        ):
            raise ValueError(f"only id and label can come from {RECORD_KEY}")
        return self


class LabelSettings(Section):
    """Labels that come after their examples."""

    id: FieldPath = "id"
    """In a labels topic, the dotted path of the example's id; `$key` for the record's key."""

    label: FieldPath = "label"
    """In a labels topic, the dotted path of the label."""

    weight: FieldPath | None = None
    """In a labels topic, the dotted path of the lesson's importance. It replaces the example's."""

    default: Label | list[Label] | None = None
    """The label of an example whose wait ends without one, as with no chargeback in 30 days."""

    map: LabelMap = Field(default_factory=dict)
    """Renames or merges labels as they come: `{old: new}`. One mapped to null is no label."""

    unique_ids: bool = False
    """No id is ever used for a second example, so a message under it is always a version."""

    wait: Seconds = 7 * 86400.0
    """For how much stream time an example waits for its label, or a label for its example."""

    max_pending: int = Field(default=500_000, ge=0)
    """How many may wait. Beyond it, labelled examples give way, and then older ones are sampled."""

    max_pending_bytes: int = Field(default=2 * 1024**3, ge=0)
    """How many bytes of messages may be kept for late labels. Beyond it, they give way alike."""

    @model_validator(mode="after")
    def _check_paths(self) -> Self:
        weight = {"weight": self.weight} if self.weight else {}
        _check_apart({"id": self.id, "label": self.label} | weight)
        if self.weight == RECORD_KEY:
            raise ValueError(f"only id and label can come from {RECORD_KEY}")
        return self

    @model_validator(mode="after")
    def _check_map(self) -> Self:
        check_map(self.map, self.default)
        return self

    def reading(self, examples: InputSettings) -> InputSettings:
        """How a labels topic's messages are read, given how the examples are."""
        named = {name: target for name, target in examples.targets.items() if name}
        paths = [self.id, self.weight, *([x.label for x in named.values()] or [self.label])]
        settings = InputSettings(
            envelope=examples.envelope,
            id=self.id,
            label=None if named else self.label,
            task=examples.task,
            weight=self.weight,
            candidates=None,
            strengths=None,
            only=[path for path in paths if path and path != RECORD_KEY],
            values="literal",
        )
        return settings.with_targets(named)


class DecisionSettings(Section):
    """Which label is the prediction. They apply in Python too."""

    min_confidence: float = Field(default=0.0, ge=0, le=1)
    """Below this confidence, `prediction` is null, unless a threshold is met."""

    thresholds: Thresholds = Field(default_factory=dict)
    """`{fraud: 0.03}`: that label is the prediction from that probability up, and never below."""

    def rule(self, target: Target | None = None) -> DecisionRule:
        """A target's own thresholds take the place of these."""
        thresholds = target.thresholds if target and target.has_thresholds else self.thresholds
        return DecisionRule(self.min_confidence, thresholds)


class OutputSettings(DecisionSettings):
    """What a prediction holds."""

    format: Literal["auto", "json", "msgpack", "avro"] = "auto"
    """The predictions' encoding; auto answers each example in its own, and a registry's in JSON."""

    top: int = Field(default=3, ge=0, le=MAX_TOP)
    """How many of the likeliest labels a prediction lists."""

    include: list[FieldPath] = Field(default_factory=list, max_length=MAX_INCLUDED_PATHS)
    """Dotted paths of the input, whose values are copied to the prediction under `input`."""

    headers: list[str] = Field(default_factory=lambda: ["traceparent", "tracestate"])
    """The names of the record headers that are copied from an example to its prediction."""

    reasons: int = Field(default=0, ge=0, le=MAX_REASONS)
    """How many of the fields that weighed most for a prediction it lists, under `reasons`."""

    @property
    def has_details(self) -> bool:
        return bool(self.include or self.reasons)

    @model_validator(mode="after")
    def _check_include(self) -> Self:
        if RECORD_KEY in self.include:
            raise ValueError(f"a prediction has its input's key already: take {RECORD_KEY} out")
        return self


def _check_apart(paths: dict[str, str]) -> None:
    for (role, path), (other_role, other_path) in permutations(paths.items(), 2):
        if f"{other_path}.".startswith(f"{path}."):
            raise ValueError(
                f"{role} is {path!r} and {other_role} is {other_path!r}, but each needs a path "
                "of its own. Rename one, or turn it off with null"
            )
