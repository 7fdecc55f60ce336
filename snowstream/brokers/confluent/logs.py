"""librdkafka's log."""

import logging

from snowstream.brokers.kafka.client_log import log_client_warning


class ClientLog:
    """The client's `logger`, which passes its warnings on. Without one it writes to stderr."""

    def log(self, level: int, _format: str, facility: str, _name: str, line: str) -> None:
        # It logs a connection that the broker has closed as a FAIL at the level INFO.
        if level >= (logging.INFO if facility == "FAIL" else logging.WARNING):
            log_client_warning("confluent", facility, line)
