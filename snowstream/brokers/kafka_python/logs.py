"""kafka-python's log: its warnings, and the exceptions that its threads catch and only log."""

import logging
import threading
from collections.abc import Callable

from snowstream.brokers.kafka.client_log import log_client_warning
from snowstream.brokers.kafka.failures import Code
from snowstream.brokers.kafka_python.faults import fault_of

_this_thread = threading.local()


class _Handler(logging.Handler):
    """Takes the records of every kafka-python client in the process."""

    def emit(self, record: logging.LogRecord) -> None:
        if isinstance(record.args, tuple):
            record.args = tuple(map(_without_bytes, record.args))
        try:
            text = record.getMessage()
        except (TypeError, ValueError):  # Logging must not raise into the client.
            text = str(record.msg)
        if error := record.exc_info and record.exc_info[1]:
            fault = fault_of(error)
            if fault.code != Code.BUG:
                text += f" ({fault.text})"
            elif on_error := getattr(_this_thread, "on_error", None):
                on_error(error)
        log_client_warning("kafka-python", f"{record.name}:{record.lineno}", text)


_HANDLER = _Handler()


def capture_log() -> None:
    logger = logging.getLogger("kafka")
    logger.setLevel(logging.WARNING)  # Below that, it logs whole requests with their passwords.
    logger.propagate = False
    logger.addHandler(_HANDLER)


def report_bugs_of_this_thread(on_error: Callable[[BaseException], None]) -> None:
    _this_thread.on_error = on_error


def _without_bytes(argument: object) -> object:
    """The client quotes a response that it cannot decode, records and all."""
    if isinstance(argument, bytes | bytearray | memoryview):
        return f"{len(argument)} bytes"
    return argument
