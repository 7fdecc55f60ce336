"""A model's settings: the part of the configuration that decides what it learns."""

import hashlib
import json
from collections.abc import Iterator
from datetime import datetime
from typing import Annotated, Any, NamedTuple, Self

from pydantic import BaseModel, BeforeValidator, Discriminator, Field, Tag, model_validator

from snowstream.errors import UsageError
from snowstream.learner.settings import LIMIT_KEYS, NetworkSettings
from snowstream.messages.settings import FieldPath, InputSettings, LabelSettings, Scalar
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
    labels: LabelSettings = LabelSettings()
    learning: LearningSettings = LearningSettings()
    network: NetworkSettings = NetworkSettings()

    @model_validator(mode="after")
    def _check_default_label(self) -> Self:
        default, closed = self.labels.default, self.network.labels
        if default is not None and closed and default not in closed:
            raise ValueError(f"labels.default is {default!r}, which network.labels does not list")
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
        for name in sorted(given.model_fields_set):
            yield from _differences(f"{key}.{name}", getattr(given, name), getattr(stored, name))
    elif isinstance(given, list) and isinstance(stored, list) and len(given) == len(stored):
        for index, pair in enumerate(zip(given, stored, strict=True)):
            yield from _differences(f"{key}[{index}]", *pair)
    elif given != stored:
        yield Difference(key.removeprefix("."), given, stored)
