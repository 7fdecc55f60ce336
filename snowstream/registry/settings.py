"""Where the Schema Registry is, and how to log in to it."""

from pathlib import Path
from typing import Annotated, Self
from urllib.parse import urlsplit

from pydantic import AfterValidator, model_validator

from snowstream.settings import Section


def _check_url(url: str) -> str:
    parts = urlsplit(url)
    if "@" in url:
        raise ValueError("expected no login in the URL. Use username and password_file")
    is_plain = url.isascii() and url.isprintable() and not set(url) & set(" ,?#")
    if parts.scheme not in ("http", "https") or not parts.hostname or not is_plain:
        raise ValueError("expected one URL, such as https://registry.example.com:8081")
    if parts.port == 0:  # Reading it refuses whatever else is no port.
        raise ValueError("expected a port from 1 to 65535")
    return url.rstrip("/")


class RegistrySettings(Section):
    """The [Schema Registry](registry.md) of Avro, Protobuf and JSON Schema messages."""

    url: Annotated[str, AfterValidator(_check_url)] | None = None
    """Where it serves Confluent's API. With null, its messages are rejected."""
    username: str | None = None
    """The user, or the API key, for HTTP basic authentication."""
    password_file: Path | None = None
    """A file that holds the password, or the API secret."""
    ca_file: Path | None = None
    """The certificates to trust for an https URL, in PEM. Default: the system's."""

    @model_validator(mode="after")
    def _check_login(self) -> Self:
        if (self.username is None) != (self.password_file is None):
            raise ValueError("a login needs both username and password_file")
        if self.ca_file and self.url and urlsplit(self.url).scheme != "https":
            raise ValueError("ca_file needs a url that starts with https://")
        return self
