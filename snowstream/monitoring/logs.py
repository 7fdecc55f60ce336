"""The log: lines for a terminal or JSON, with a limit on what can repeat without end."""

import json
import logging
import sys
import time
from datetime import UTC, datetime

from rich.console import Console
from rich.text import Text

from snowstream.config.schema import LogSettings
from snowstream.messages.display import printable

# A line marked as repeating appears once in this long; the next says how many were left out.
REPEAT_SECONDS = 30.0

_STYLES = {"DEBUG": "dim", "INFO": "green", "WARNING": "yellow", "ERROR": "bold red"}

stderr_console = Console(stderr=True, soft_wrap=True, highlight=False, markup=False, emoji=False)


def repeating(kind: str) -> dict[str, str]:
    """The `extra` of a line that input or an outage can cause again and again.

    brokers/, which cannot import this module, spells the same key out.
    """
    return {"repeats_as": kind}


class _RepeatLimit(logging.Filter):
    """Lets one line of each repeating kind through in REPEAT_SECONDS, and counts the rest."""

    def __init__(self) -> None:
        super().__init__()
        self._shown: dict[tuple[str, str], tuple[float, int]] = {}

    def filter(self, record: logging.LogRecord) -> bool:
        if (kind := getattr(record, "repeats_as", None)) is None:
            return True
        key, now = (record.name, kind), time.monotonic()
        shown_at, left_out = self._shown.get(key, (float("-inf"), 0))
        if now - shown_at < REPEAT_SECONDS:
            self._shown[key] = (shown_at, left_out + 1)
            return False
        self._shown[key] = (now, 0)
        if left_out:
            record.msg = f"{record.msg} ({left_out} more like this were not shown.)"
        return True


class _TextHandler(logging.Handler):
    """Writes coloured lines for a person to stderr."""

    def emit(self, record: logging.LogRecord) -> None:
        moment = datetime.fromtimestamp(record.created, UTC)
        line = Text.assemble(
            (f"{moment:%Y-%m-%dT%H:%M:%SZ} ", "dim"),
            (f"{record.levelname:<8}", _STYLES.get(record.levelname, "")),
            _printable_lines(self.format(record)),
        )
        stderr_console.print(line)


class _JsonHandler(logging.Handler):
    """Writes one JSON object for each line to stderr."""

    def emit(self, record: logging.LogRecord) -> None:
        moment = datetime.fromtimestamp(record.created, UTC)
        line = {
            "time": moment.isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "message": self.format(record),
        }
        print(json.dumps(line), file=sys.stderr, flush=True)


def configure_logs(settings: LogSettings) -> None:
    handler = _JsonHandler() if settings.format == "json" else _TextHandler()
    handler.addFilter(_RepeatLimit())
    # A library's lines may quote secrets. brokers/ scrubs the clients' and logs them as its own.
    libraries_level = logging.CRITICAL + 1
    logging.basicConfig(handlers=[handler], level=libraries_level, format="%(message)s", force=True)
    logging.getLogger("snowstream").setLevel(settings.level.upper())


def report_failure(text: str) -> None:
    """A command's last word, in the log's format."""
    if any(isinstance(handler, _JsonHandler) for handler in logging.root.handlers):
        logging.getLogger("snowstream").error("%s", text)
    else:
        stderr_console.print(Text.assemble(("Error: ", "bold red"), _printable_lines(text)))


def _printable_lines(text: str) -> str:
    return "\n".join(map(printable, text.split("\n")))
