"""The clients' own warnings, as debug lines of snowstream's log."""

import logging

from snowstream.brokers.kafka.security import Credentials

log = logging.getLogger(__name__)


def log_client_warning(client: str, kind: str, text: str) -> None:
    """`kind` groups the lines that a retry repeats, for the log's rate limit."""
    if log.isEnabledFor(logging.DEBUG):
        log.debug("%s: %s", client, Credentials.scrub_all(text), extra={"repeats_as": kind})
