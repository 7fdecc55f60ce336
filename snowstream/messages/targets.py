"""What is predicted: each target's task, and where its label is."""

import re
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from snowstream.learner.settings import MAX_QUANTITY, Label
from snowstream.settings import Section

Task = Literal["class", "tags", "number"]
# What a label says: a class, distinct tags in sorted order, or a number.
Truth = str | tuple[str, ...] | float

# The name of the one target of a model that has no `targets`.
UNNAMED = ""

LabelMap = dict[Label, Label | None]
Thresholds = dict[Label, Annotated[float, Field(gt=0, le=1)]]


def _check_name(name: str) -> str:
    """It goes into predictions, columns' names and metric labels."""
    if not re.fullmatch(r"\w[\w-]{0,63}", name):
        raise ValueError("expected a target's name: up to 64 letters, digits, '_' or '-'")
    return name


TargetName = Annotated[str, AfterValidator(_check_name)]


class Target(Section):
    """One thing to predict."""

    label: Annotated[str, Field(min_length=1)] | None = None
    """The dotted path of its label, in an example and in a labels topic. Default: its name."""

    task: Task = "class"
    """What the label is: class, tags or number."""

    default: Label | list[Label] | None = None
    """In place of `labels.default`; null for none."""

    map: LabelMap = Field(default_factory=dict)
    """In place of `labels.map`, which a number never takes over."""

    thresholds: Thresholds = Field(default_factory=dict, exclude=True)
    """In place of `output.thresholds`. Like those, they are no part of the model."""

    @model_validator(mode="after")
    def _check_thresholds(self) -> Self:
        if self.task == "number" and self.thresholds:
            raise ValueError("a number has no thresholds; take them out")
        return self

    def with_fallbacks(self, **fallbacks: object) -> Self:
        """With these values for the keys that the user left out, which still count as left out."""
        given = self.model_fields_set
        values = dict(self) | {key: x for key, x in fallbacks.items() if key not in given}
        return self.model_construct(given, **values)

    @property
    def has_thresholds(self) -> bool:
        return "thresholds" in self.model_fields_set

    @property
    def default_truth(self) -> Truth | None:
        """Raises ValueError if the default is not of the task's kind."""
        default = self.default
        if default is None:
            return None
        if self.task == "tags":
            return tuple(sorted(set(default if isinstance(default, list) else [default])))
        if isinstance(default, list):
            raise ValueError(f"a list is the label of `task: tags`, not of `task: {self.task}`")
        if self.task == "class":
            return default
        if (number := number_in(default)) is None:
            raise ValueError(f"`task: number` needs a number, not {default!r}")
        return number


def count_categorical(targets: dict[str, Target]) -> int:
    """How many are a class or tags. A list of labels can be meant for only one of those."""
    return sum(target.task != "number" for target in targets.values())


def number_in(text: str) -> float | None:
    """
    >>> number_in(" 1.5e3"), number_in("3 hours"), number_in("nan")
    (1500.0, None, None)
    """
    is_decimal = re.fullmatch(r"\s*[-+]?(\d++\.?\d*+|\.\d++)([eE][-+]?\d++)?\s*", text, re.ASCII)
    return number if is_decimal and abs(number := float(text)) <= MAX_QUANTITY else None


def mapped(truth: Truth | None, label_map: LabelMap) -> Truth | None:
    """
    >>> mapped(("a", "b", "c"), {"a": "c", "b": None}), mapped("b", {"b": None})
    (('c',), None)
    """
    if isinstance(truth, tuple) and label_map:
        return tuple(sorted({new for tag in truth if (new := label_map.get(tag, tag))}))
    return label_map.get(truth, truth) if isinstance(truth, str) else truth


def check_map(label_map: LabelMap, default: str | list[str] | None) -> None:
    """So the map can be applied twice, as it is to a model that has had it already."""
    defaults = default if isinstance(default, list) else [default]
    for label in filter(None, [*label_map.values(), *defaults]):
        if label_map.get(label, label) != label:
            raise ValueError(
                f"{label!r} is a new name or the default, so it cannot be mapped in turn. "
                "Map each old label straight to its final name"
            )


def labels_in(truth: Truth | None) -> tuple[str, ...]:
    """Its class, or its tags. A number has neither."""
    return truth if isinstance(truth, tuple) else (truth,) if isinstance(truth, str) else ()


def about_target(name: str, advice: str) -> str:
    """Advice for a model's only target, put so that it holds for this one.

    >>> about_target("hours", "Set input.task, and point input.label or labels.label at it.")
    'Target hours: Set targets.hours.task, and point targets.hours.label at it.'
    """
    if name == UNNAMED:
        return advice
    advice = advice.replace("input.label or labels.label", "input.label")
    advice = advice.replace("under `labels`", f"under `targets.{name}`")
    key = r"\b(?:input\.(?=label\b|task)|labels\.(?=label|default|map)|output\.(?=thresholds))"
    return f"Target {name}: {re.sub(key, f'targets.{name}.', advice)}"
