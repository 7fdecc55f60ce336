"""Every key of the configuration, with its default."""

import re
from collections import Counter
from collections.abc import Mapping
from functools import cached_property
from ipaddress import ip_address
from pathlib import Path
from typing import Annotated, Literal, NamedTuple, Self

from pydantic import AfterValidator, BeforeValidator, Field, ValidationError, model_validator

from snowstream.brokers.settings import BrokerSettings
from snowstream.messages.limits import MAX_MESSAGE_BYTES
from snowstream.messages.settings import OutputSettings
from snowstream.model.settings import ModelSettings
from snowstream.registry.settings import RegistrySettings
from snowstream.settings import Section
from snowstream.snapshots.settings import SnapshotSettings

# Each shard reads the lessons of every other, and a replay holds them all.
MAX_SHARDS = 64


def check_name(name: str) -> str:
    """A pipeline's or a model's name goes into topics, groups, folders and metric labels."""
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9._-]{0,99}", name):
        raise ValueError(
            "expected up to 100 letters, digits, '.', '_' or '-', starting with a letter or digit"
        )
    return name


def check_topic(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9._-]{1,249}", name):
        raise ValueError("expected a topic's name: up to 249 letters, digits, '.', '_' or '-'")
    return name


def _as_list(value: object) -> object:
    return [item.strip() for item in value.split(",")] if isinstance(value, str) else value


Name = Annotated[str, AfterValidator(check_name)]
TopicName = Annotated[str, AfterValidator(check_topic)]
TopicList = Annotated[list[TopicName], BeforeValidator(_as_list)]


class TopicSettings(Section):
    """The topics that are read and written."""

    examples: Annotated[TopicList, Field(min_length=1)] | None = None
    """The topics of messages to predict. Default: `[<name>-examples]`."""
    labels: TopicList | None = None
    """The topics of late labels; `[]` for none. Default: `[<name>-labels]`."""
    predictions: TopicName | None = None
    """Where predictions go. Default: `<name>-predictions`."""
    rejects: TopicName | None = None
    """Where messages that cannot be used go. Default: `<name>-rejects`."""
    partitions: int = Field(default=1, ge=1, le=10_000)
    """For the topics that snowstream creates; `shards` if that is more."""
    replication: int | None = Field(default=None, ge=1, le=32_767)
    """Copies of the topics that snowstream creates. Default: 3, or all the brokers if fewer."""


class TopicNames(NamedTuple):
    """The names of all a pipeline's topics, with the defaults filled in."""

    examples: list[str]
    labels: list[str]
    predictions: str
    rejects: str
    journal: str
    control: str
    models: str
    lessons: str
    has_lessons: bool
    """One shard needs no such topic."""

    @property
    def inputs(self) -> list[str]:
        return [*self.examples, *self.labels]

    @property
    def internal(self) -> list[str]:
        """Those that only snowstream writes and reads."""
        return [self.journal, self.control, self.models, *[self.lessons] * self.has_lessons]

    @property
    def for_recovery(self) -> list[str]:
        """Those that a model is restored from."""
        return [*self.inputs, self.journal, self.control, self.models]

    @property
    def all(self) -> list[str]:
        return [*self.inputs, self.predictions, self.rejects, *self.internal]


class MetricsSettings(Section):
    """The server of /metrics, /healthz and /readyz."""

    host: str = "127.0.0.1"
    """The address that it listens on."""
    port: int | None = Field(default=9464, ge=0, le=65535)
    """Its port; 0 for any free one, null for no server."""


class ApiSettings(Section):
    """The server of `POST /predict`."""

    host: str = "127.0.0.1"
    """The address that it listens on. Any but loopback needs `token_file`."""
    port: int | None = Field(default=None, ge=0, le=65535)
    """Its port; 0 for any free one, null for no server."""
    token_file: Path | None = None
    """A file of bearer tokens, one to a line. With it, each request must bear one."""
    only: bool = False
    """This replica only follows the journal and answers HTTP. It never owns a shard."""
    max_bytes: int = Field(default=int(MAX_MESSAGE_BYTES), ge=1)
    """The largest body."""
    max_messages: int = Field(default=10_000, ge=1)
    """The longest array of messages."""
    max_concurrent: int = Field(default=128, ge=1)
    """How many requests may be in hand at once. More get 429."""
    max_connections: int = Field(default=512, ge=1)
    """How many connections may be open. More get 503. Keep it well under `ulimit -n`."""

    @model_validator(mode="after")
    def _check_is_guarded(self) -> Self:
        if self.port is not None and self.token_file is None and not _is_loopback(self.host):
            raise _error_at(
                "host",
                f"{self.host!r} is not loopback, so anyone who reaches it could query the "
                "model. Set api.token_file, or api.host: 127.0.0.1",
            )
        if self.only and self.port is None:
            raise _error_at("only", "such a replica does nothing but answer HTTP. Set api.port")
        return self


def _error_at(key: str, reason: str) -> ValidationError:
    """A ValueError is the whole section's, and is laid to whichever of its keys was set last."""
    return ValidationError.from_exception_data(
        key, [{"type": "value_error", "loc": (key,), "input": None, "ctx": {"error": reason}}]
    )


def _is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


class LogSettings(Section):
    """The log, on stderr. It never holds a message's contents."""

    format: Literal["text", "json"] = "text"
    """`json` writes one object a line."""
    level: Literal["debug", "info", "warning", "error"] = "info"
    """The least level that is shown. `debug` adds the Kafka client's warnings."""


class Config(ModelSettings):
    """All the settings of one process: its model's, and those of the service around it."""

    name: Name = "snowstream"
    """The pipeline: the prefix of its topics, groups and transactional ids."""
    model: Name = "main"
    """This process's model."""
    start: Literal["earliest", "latest"] = "earliest"
    """Where a new pipeline begins to read."""
    shards: int = Field(default=1, ge=1, le=MAX_SHARDS)
    """How many networks share out the input's partitions. Fixed once the pipeline exists."""
    standbys: int = Field(default=1, ge=0, le=MAX_SHARDS)
    """Warm copies of each shard beyond its owner. A replica left with none follows one anyway."""
    broker: BrokerSettings = BrokerSettings()
    registry: RegistrySettings = RegistrySettings()
    topics: TopicSettings = TopicSettings()
    output: OutputSettings = OutputSettings()
    snapshots: SnapshotSettings = SnapshotSettings()
    api: ApiSettings = ApiSettings()
    metrics: MetricsSettings = MetricsSettings()
    logs: LogSettings = LogSettings()

    @property
    def model_settings(self) -> ModelSettings:
        return ModelSettings(**{key: getattr(self, key) for key in ModelSettings.model_fields})

    def thresholds_of(self, target: str) -> Mapping[str, float]:
        """The target's own, or else `output.thresholds`."""
        return self.output.rule(self.targets.get(target)).thresholds

    @cached_property
    def topic_names(self) -> TopicNames:
        name, named = self.name, self.topics
        return TopicNames(
            examples=named.examples or [f"{name}-examples"],
            labels=[f"{name}-labels"] if named.labels is None else named.labels,
            predictions=named.predictions or f"{name}-predictions",
            rejects=named.rejects or f"{name}-rejects",
            journal=f"{name}-journal",
            control=f"{name}-control",
            models=f"{name}-models",
            lessons=f"{name}-lessons",
            has_lessons=self.shards > 1,
        )

    @model_validator(mode="after")
    def _check_avro_has_registry(self) -> Self:
        if self.output.format == "avro" and self.registry.url is None:
            raise ValueError("output.format: avro needs a registry.url, to register its schema")
        return self

    @model_validator(mode="after")
    def _check_topics_differ(self) -> Self:
        topic, uses = Counter(self.topic_names.all).most_common(1)[0]
        if uses > 1:
            raise ValueError(f"topics: {topic} is used twice; each use needs a topic of its own")
        return self
