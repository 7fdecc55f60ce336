"""Whether the Schema Registry answers, and whether the input needs one."""

from urllib.parse import urlsplit

from snowstream.brokers.interface import Record
from snowstream.checks.report import Check
from snowstream.registry.client import Registry
from snowstream.registry.framing import value_schema_id
from snowstream.registry.settings import RegistrySettings


def check_registry(check: Check, settings: RegistrySettings) -> None:
    if settings.url is None:
        return
    Registry(settings).check()
    login = f", logged in as {settings.username}" if settings.username else ""
    check.ok(f"Connected to the registry at {settings.url}{login}.")
    if settings.username and urlsplit(settings.url).scheme == "http":
        check.warning("A login over http shows the password to the network. Use an https URL.")


def check_framing(check: Check, records: list[Record]) -> None:
    """For a config that names no registry."""
    if framed := sum(value_schema_id(record) is not None for record in records):
        check.warning(
            f"{framed:,} of the newest {len(records):,} messages name a schema of a Schema "
            "Registry. To read them, add this to the config: `registry: {url: http://HOST:8081}`."
        )
