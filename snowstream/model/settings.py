"""A model's settings: the part of the configuration that decides what it learns."""

import hashlib
import json
from collections.abc import Iterator
from datetime import datetime
from typing import Annotated, Any, NamedTuple, Self

from pydantic import BaseModel, BeforeValidator, Discriminator, Field, Tag, model_validator

from snowstream.errors import UsageError
from snowstream.learner.settings import LIMIT_KEYS, NetworkSettings
from snowstream.messages.limits import MAX_TARGETS
from snowstream.messages.settings import RECORD_KEY, FieldPath, InputSettings, LabelSettings, Scalar
from snowstream.messages.targets import UNNAMED, Target, TargetName, check_map, count_categorical
from snowstream.settings import Section, format_duration
from snowstream.times import parse_time

Time = Annotated[datetime, BeforeValidator(lambda value: parse_time(str(value)))]

# Each key that was added after the first release, with the value that models behaved by before.
# A stored model that lacks the key has that value, whatever the default is.
FORMER_VALUES: dict[tuple[str, str], Any] = {
    ("input", "envelope"): "none",
    ("input", "weight"): None,
    ("input", "values"): "literal",
    ("input", "text"): "words",
    ("input", "task"): "class",
    ("labels", "weight"): None,
    ("labels", "default"): None,
    ("labels", "map"): {},
    ("labels", "unique_ids"): False,
}


class Period(Section):
    """A stretch of record time."""

    since: Time
    """Its first moment. A time with no zone is in UTC."""
    until: Time
    """The first moment after it."""

    @model_validator(mode="after")
    def _check_order(self) -> Self:
        if self.until <= self.since:
            raise ValueError("until must be later than since")
        return self


class Match(Section):
    """The messages that hold certain values."""

    where: dict[FieldPath, Scalar | list[Scalar]] = Field(min_length=1)
    """Each of these paths must hold its value, or one of them. `$key` is the record's key."""

    @property
    def digest(self) -> str:
        return hashlib.sha256(json.dumps(self.where, sort_keys=True).encode()).hexdigest()[:16]


def _kind_of_exclusion(value: object) -> str:
    is_match = isinstance(value, Match) or (isinstance(value, dict) and "where" in value)
    return "[match]" if is_match else "[period]"  # Errors leave out the parts in brackets.


Exclusion = Annotated[
    Annotated[Period, Tag("[period]")] | Annotated[Match, Tag("[match]")],
    Discriminator(_kind_of_exclusion),
]


class LearningSettings(Section):
    """Which labels are learned."""

    exclude: list[Exclusion] = Field(default_factory=list)
    """Neither learned nor scored: labels dated in a period, and messages that match a `where`."""

    @property
    def periods(self) -> list[Period]:
        return [each for each in self.exclude if isinstance(each, Period)]

    @property
    def matches(self) -> list[Match]:
        return [each for each in self.exclude if isinstance(each, Match)]


class Difference(NamedTuple):
    """A key whose value is not the one that a model was made with."""

    key: str
    given: Any
    stored: Any

    def __str__(self) -> str:
        show = format_duration if self.key == "labels.wait" else repr
        return f"{self.key}: {show(self.given)} here, {show(self.stored)} in the model"


class ModelSettings(Section):
    """Stored in each snapshot, so that new defaults never change an existing model."""

    input: InputSettings = InputSettings()
    targets: dict[TargetName, Target] = Field(default_factory=dict, max_length=MAX_TARGETS)
    """Several things to predict, by name, in place of `input.label` and `input.task`."""
    labels: LabelSettings = LabelSettings()
    learning: LearningSettings = LearningSettings()
    network: NetworkSettings = NetworkSettings()

    @property
    def all_targets(self) -> dict[str, Target]:
        """Those of `targets`, or else the one that `input` and `labels` describe."""
        unnamed = self.input.targets.get(UNNAMED)
        return {UNNAMED: self._completed(UNNAMED, unnamed)} if unnamed else self.targets

    @property
    def is_one_class(self) -> bool:
        return not self.targets and self.input.task == "class"

    def counterparts(self, other: "ModelSettings") -> dict[str, str]:
        """For each target that the other model has too, its name there.

        That has the same task, and the same name or else the same label's path.
        """
        found = {}
        for name, target in self.all_targets.items():
            alike = {key: x for key, x in other.all_targets.items() if x.task == target.task}
            by_path = [key for key, x in alike.items() if x.label == target.label]
            if name in alike:
                found[name] = name
            elif by_path and by_path[0] not in self.all_targets:
                found[name] = by_path[0]
        return found

    def _completed(self, name: str, target: Target) -> Target:
        """`labels.map` names classes and tags, so a number among several targets is spared it."""
        label_map = {} if name and target.task == "number" else self.labels.map
        return target.with_fallbacks(label=name, default=self.labels.default, map=label_map)

    @model_validator(mode="after")
    def _complete_targets(self) -> Self:
        """They are sorted, so that the order in the config is no part of the model."""
        targets = {name: self._completed(name, self.targets[name]) for name in sorted(self.targets)}
        if targets:
            self._check_no_single_label()
        for name, target in targets.items():
            if target.label in (None, RECORD_KEY):
                raise ValueError(f"targets.{name}.label must be a path in the message")
        vars(self).update(targets=targets, input=self.input.with_targets(targets))
        self.network.check_tasks({target.task for target in self.all_targets.values()})
        self.labels.reading(self.input)  # It refuses paths that clash in a labels topic.
        return self

    def _check_no_single_label(self) -> None:
        single = {
            "input.label": self.input.label not in ("label", None),
            "input.task": self.input.task != "class",
            "labels.label": self.labels.label != "label",
        }
        if keys := [key for key, is_set in single.items() if is_set]:
            raise ValueError(f"each of `targets` has its own label and task; take out {keys[0]}")
        if self.network.labels and count_categorical(self.targets) > 1:
            raise ValueError("network.labels cannot say which target they are for; take it out")

    @model_validator(mode="after")
    def _check_defaults(self) -> Self:
        for name, target in self.all_targets.items():
            is_own = "default" in target.model_fields_set
            key = f"targets.{name}.default" if is_own else "labels.default"
            try:
                check_map(target.map, target.default)
                truth = target.default_truth
            except ValueError as error:
                advice = "" if is_own or not name else f". Set targets.{name}.default, or null"
                raise ValueError(f"{key}: {error}{advice}") from None
            for label in truth if isinstance(truth, tuple) else [truth]:
                if isinstance(label, str) and label not in (self.network.labels or [label]):
                    raise ValueError(f"{key} is {label!r}, which network.labels does not list")
        return self

    @staticmethod
    def from_stored(stored: dict[str, Any]) -> "ModelSettings":
        tree = {name: dict(section) for name, section in stored.items()}
        for (section, key), value in FORMER_VALUES.items():
            tree[section].setdefault(key, value)
        return ModelSettings.model_validate(tree)

    def to_stored(self) -> dict[str, Any]:
        """A key at its former value is left out, so that a release which lacks it can read this."""
        tree = self.model_dump(mode="json")
        for (section, key), value in FORMER_VALUES.items():
            if tree[section][key] == value:
                del tree[section][key]
        if not self.targets:
            del tree["targets"]
        return tree

    def differences_from(self, stored: "ModelSettings") -> list[Difference]:
        """Where the keys that the user gave contradict a stored model's, as parsed values."""
        return list(_differences("", self, stored))

    def network_over(self, stored: "ModelSettings") -> NetworkSettings:
        """The stored network's settings, but for the keys that the user gave."""
        given = {key: getattr(self.network, key) for key in self.network.model_fields_set}
        return stored.network.model_copy(update=given)

    def input_over(self, stored: "ModelSettings") -> InputSettings:
        """The stored weights know values as they were read, so only the user may change that."""
        kept = {"values", "text"} - self.input.model_fields_set
        return self.input.model_copy(update={key: getattr(stored.input, key) for key in kept})

    def keys_against_weights(self, stored: "ModelSettings") -> list[str]:
        """The given keys under which the stored model's weights would lose their meaning.

        >>> given = ModelSettings(network={"max_links": 1000, "bias": False})
        >>> given.keys_against_weights(ModelSettings())
        ['network.bias']
        """
        return [
            f"network.{key}"
            for key, value in self.network_over(stored)
            if key not in LIMIT_KEYS and value != getattr(stored.network, key)
        ]

    def require_agreement(self, stored: "ModelSettings", subject: str, way_out: str) -> None:
        """Refuses keys that contradict a stored model's."""
        if differences := self.differences_from(stored):
            raise UsageError(
                f"{subject} was made under other settings:\n"
                + "".join(f"  {difference}\n" for difference in differences)
                + f"A model's settings never change. {way_out}"
            )


def _differences(key: str, given: Any, stored: Any) -> Iterator[Difference]:
    if isinstance(given, BaseModel) and type(given) is type(stored):
        for name in sorted(given.model_fields_set - {"thresholds"}):  # No part of a model.
            yield from _differences(f"{key}.{name}", getattr(given, name), getattr(stored, name))
    elif isinstance(given, list) and isinstance(stored, list) and len(given) == len(stored):
        for index, pair in enumerate(zip(given, stored, strict=True)):
            yield from _differences(f"{key}[{index}]", *pair)
    elif key == ".targets":
        yield from _target_differences(given, stored)
    elif given != stored:
        yield Difference(key.removeprefix("."), given, stored)


def _target_differences(
    given: dict[str, Target], stored: dict[str, Target]
) -> Iterator[Difference]:
    """A config that only gives some targets their thresholds need not list them all."""
    is_partial = all(x.model_fields_set == {"thresholds"} for x in given.values())
    if given.keys() - stored.keys() or (stored.keys() - given.keys() and not is_partial):
        yield Difference("targets", list(given), list(stored))
        return
    for name, target in given.items():
        yield from _differences(f".targets.{name}", target, stored[name])
