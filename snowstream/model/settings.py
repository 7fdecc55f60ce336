"""A model's settings: the part of the configuration that decides what it learns."""

from collections.abc import Iterator
from datetime import datetime
from typing import Annotated, Any, NamedTuple, Self

from pydantic import BaseModel, BeforeValidator, Field, model_validator

from snowstream.learner.settings import NetworkSettings
from snowstream.messages.settings import InputSettings, LabelSettings
from snowstream.settings import Section, format_duration
from snowstream.times import parse_time

Time = Annotated[datetime, BeforeValidator(lambda value: parse_time(str(value)))]


class Period(Section):
    since: Time
    """Its first moment. A time with no zone is in UTC."""
    until: Time
    """The first moment after it."""

    @model_validator(mode="after")
    def _check_order(self) -> Self:
        if self.until <= self.since:
            raise ValueError("until must be later than since")
        return self


class LearningSettings(Section):
    """Which labels are learned."""

    exclude: list[Period] = Field(default_factory=list)
    """Labels whose record's time falls in one of these periods are not learned or scored."""


class Difference(NamedTuple):
    key: str
    given: Any
    stored: Any

    def __str__(self) -> str:
        show = format_duration if self.key == "labels.wait" else repr
        return f"{self.key}: {show(self.given)} here, {show(self.stored)} in the model"


class ModelSettings(Section):
    """Stored in full in each snapshot, so that new defaults never change an existing model."""

    input: InputSettings = InputSettings()
    labels: LabelSettings = LabelSettings()
    learning: LearningSettings = LearningSettings()
    network: NetworkSettings = NetworkSettings()

    def differences_from(self, stored: "ModelSettings") -> list[Difference]:
        """Where the keys that the user gave contradict a stored model's."""
        return list(_differences("", self, stored))


def _differences(key: str, given: Any, stored: Any) -> Iterator[Difference]:
    if isinstance(given, BaseModel) and type(given) is type(stored):
        for name in sorted(given.model_fields_set):
            yield from _differences(f"{key}.{name}", getattr(given, name), getattr(stored, name))
    elif isinstance(given, list) and isinstance(stored, list) and len(given) == len(stored):
        for index, pair in enumerate(zip(given, stored, strict=True)):
            yield from _differences(f"{key}[{index}]", *pair)
    elif given != stored:
        yield Difference(key.removeprefix("."), given, stored)
