"""The `broker` section of the configuration."""

import re
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, Secret, SecretStr, field_validator, model_validator

from snowstream.settings import Seconds, Section

EMBEDDED = "embedded"

# A Kafka broker refuses a shorter session, unless its group.min.session.timeout.ms is lowered.
MIN_KAFKA_SESSION_TIMEOUT = 6

_ADDRESS = re.compile(r"(\[[0-9a-fA-F:.]+\]|[\w.-]+):(?P<port>\d{1,5})")


def _require_one_value(value: object) -> object:
    if value is None or isinstance(value, dict | list):
        raise ValueError("expected one value, under the option's whole name, dots included")
    return value


Option = Annotated[Secret[bool | int | float | str], BeforeValidator(_require_one_value)]


def _spell_as_kafka(value: object) -> object:
    return value.upper() if isinstance(value, str) else value


Protocol = Annotated[
    Literal["PLAINTEXT", "SSL", "SASL_PLAINTEXT", "SASL_SSL"], BeforeValidator(_spell_as_kafka)
]
Mechanism = Annotated[
    Literal["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512", "OAUTHBEARER"],
    BeforeValidator(_spell_as_kafka),
]


class SecuritySettings(Section):
    """How connections to Kafka are encrypted, and who logs in."""

    protocol: Protocol = "PLAINTEXT"
    """PLAINTEXT, SSL (which is TLS), SASL_PLAINTEXT or SASL_SSL."""
    mechanism: Mechanism | None = None
    """For the SASL protocols: PLAIN, SCRAM-SHA-256, SCRAM-SHA-512 or OAUTHBEARER."""
    username: str | None = None
    """Who logs in with PLAIN or SCRAM."""
    password: SecretStr | None = None
    """The user's password. Give it in SNOWSTREAM_BROKER__SECURITY__PASSWORD, not in the file."""
    password_file: Path | None = None
    """A file that holds the user's password."""
    token_provider: str | None = Field(default=None, pattern=r"^[\w.]+:\w+$")
    """For OAUTHBEARER, as `module:function`: returns a token, and its lifetime or expiry."""
    ca_file: Path | None = None
    """The authorities, in PEM, that may sign the brokers' certificates. Default: the system's."""
    cert_file: Path | None = None
    """This client's certificate in PEM, for mutual TLS."""
    key_file: Path | None = None
    """That certificate's private key in PEM."""
    key_password_file: Path | None = None
    """A file that holds the key's password, if the key is encrypted."""

    @property
    def uses_tls(self) -> bool:
        return self.protocol.endswith("SSL")

    @model_validator(mode="after")
    def _check_tls(self) -> Self:
        if not self.uses_tls:
            self._refuse("needs protocol SSL or SASL_SSL", "ca_file", "cert_file", "key_file")
        if bool(self.cert_file) != bool(self.key_file):
            raise ValueError("mutual TLS needs both cert_file and key_file")
        if not self.key_file:
            self._refuse("needs a key_file", "key_password_file")
        return self

    @model_validator(mode="after")
    def _check_login(self) -> Self:
        by_password = ("username", "password", "password_file")
        if not self.protocol.startswith("SASL"):
            by_sasl = ("mechanism", "token_provider", *by_password)
            self._refuse("needs protocol SASL_SSL or SASL_PLAINTEXT", *by_sasl)
        elif self.mechanism is None:
            raise ValueError(f"protocol {self.protocol} needs a mechanism, such as SCRAM-SHA-512")
        elif self.mechanism == "OAUTHBEARER":
            self._refuse("is not used by OAUTHBEARER", *by_password)
            if not self.token_provider:
                raise ValueError("OAUTHBEARER needs a token_provider, as module:function")
        else:
            self._refuse("needs mechanism OAUTHBEARER", "token_provider")
            if not self.username or bool(self.password) == bool(self.password_file):
                raise ValueError(
                    f"{self.mechanism} needs a username, and either password_file or password"
                )
        return self

    def _refuse(self, reason: str, *keys: str) -> None:
        for key in keys:
            if getattr(self, key) is not None:
                raise ValueError(f"{key} {reason}")


class BrokerSettings(Section):
    """Where the topics live."""

    servers: str = EMBEDDED
    """`embedded`, or Kafka's bootstrap servers as host:port,host:port."""
    path: Path = Path("state/broker.db")
    """The embedded broker's SQLite file."""
    client: Literal["kafka-python", "confluent"] = "kafka-python"
    """The Kafka client. confluent needs the extra of that name."""
    session_timeout: Seconds = 10
    """How long a dead owner keeps its shard. On Kafka, 6s at least."""
    security: SecuritySettings = SecuritySettings()
    """Encryption and login."""
    options: dict[str, Option] = Field(default={})
    """Further settings for the client, under its own names. Their values are never shown."""

    @property
    def is_embedded(self) -> bool:
        return self.servers == EMBEDDED

    @property
    def location(self) -> str:
        """Names the broker in logs and errors."""
        if self.is_embedded:
            return f"the embedded broker at {self.path}"
        return f"Kafka at {self.servers}"

    @field_validator("servers", mode="before")
    @classmethod
    def _parse_servers(cls, value: object) -> str:
        listed = value if isinstance(value, list | tuple) else str(value).split(",")
        servers = [str(server).strip() for server in listed]
        if [server.lower() for server in servers] == [EMBEDDED]:
            return EMBEDDED
        matches = [_ADDRESS.fullmatch(server) for server in servers]
        if not matches or not all(match and 0 < int(match["port"]) < 2**16 for match in matches):
            raise ValueError("expected embedded, or host:port,host:port such as localhost:9092")
        return ",".join(servers)

    @model_validator(mode="after")
    def _check_session_timeout(self) -> Self:
        if not self.is_embedded and self.session_timeout < MIN_KAFKA_SESSION_TIMEOUT:
            raise ValueError(
                f"session_timeout must be {MIN_KAFKA_SESSION_TIMEOUT}s or more: "
                "Kafka refuses a shorter one"
            )
        return self
